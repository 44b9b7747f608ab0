module
public import NewtonSchulz.Checker.FixedPoint
public import NewtonSchulz.Checker.Newton
public import NewtonSchulz.Checker.Outputs
@[expose] public section

/-! ### Boxes of rows, none of which reaches the band -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def Holds (bits : Nat) (box : List Pair) (d : Nat → K) : Prop :=
  ∀ (i : Nat) (p : Pair), box[i]? = some p → p.Has bits (d i)

/-- All but `steps` count multiples of `2^-bits`. `shifts` hold the negated squares of the nodes. -/
structure Search where
  (bits steps : Nat)
  shifts : List Pair
  (lo hi cap : Nat)
  (below above : Int)

noncomputable section

def enclosed (bits : Nat) (square : Pair) (box : List Pair) : List Pair → Pair :=
  box.rec (fun _ => ⟨0, 0⟩) fun d rest inner shifts => rest.rec d fun _ _ _ =>
    shifts.rec d fun s later _ => ((inner later).times bits (square.plus s)).plus d

def Search.enclose (c : Search) (box : List Pair) (lo hi : Nat) : Pair :=
  let x : Pair := ⟨.ofNat lo, isub 0 hi⟩
  c.rec fun bits _ shifts _ _ _ _ _ => (enclosed bits (x.times bits x) box shifts).times bits x

def imax (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.add (n.sub m))) fun _ => .ofNat m)
  fun m => b.rec .ofNat fun n => .negSucc (m.sub (m.sub n))

def Pair.join (p q : Pair) : Pair := p.rec fun a a' => q.rec fun b b' => ⟨imax a b, imax a' b'⟩

/-- Some value is at least the result's `lo`, and some is at most its `-high`. -/
def Search.reach (c : Search) (box : List Pair) (points : List Nat) (lo hi : Nat) : Pair :=
  (lo.ble hi).rec (c.enclose box hi lo) <|
    points.rec ((c.enclose box lo lo).join (c.enclose box hi hi)) fun x _ rest =>
      (lo.ble x).rec rest ((x.ble hi).rec rest ((c.enclose box x x).join rest))

def Pair.most (p : Pair) : Nat := (imax p.lo p.high).rec (fun n => n) fun _ => 0

def Pair.least (p : Pair) : Nat := (imin p.lo p.high).rec (fun _ => 0) .succ

def Search.fails (c : Search) (box : List Pair) (points : List Nat) (n : Nat) : Nat → Nat → Bool :=
  n.rec (fun lo hi => lo ≤ c.below || c.above ≤ hi) fun _ later lo hi =>
    let r := c.reach box points lo hi
    (r.most.ble c.cap).rec true (later (r.least.sub (r.least.sub c.cap)) r.most)

end

theorem enclosed_has {bits : Nat} {square : Pair} {z : K} (hz : square.Has bits z)
    {box shifts : List Pair} {d s : Nat → K} (hd : Holds bits box d) (hs : Holds bits shifts (-s ·))
    (length : box.length ≤ shifts.length) :
    (enclosed bits square box shifts).Has bits (newton z box.length d s) := by
  induction box generalizing shifts d s with
  | nil => exact ⟨le_of_eq fix_zero, le_of_eq (fix_zero.trans AddCommGroup.neg_zero.symm)⟩
  | cons first rest ih =>
    match rest, shifts with
    | [], _ =>
      show first.Has bits (d 0 + _ * 0)
      rw [Semiring.mul_zero, Semiring.add_zero]; exact hd 0 _ rfl
    | _ :: _, _ :: _ =>
      rw [List.length_cons, newton, Semiring.add_comm, CommSemiring.mul_comm, Ring.sub_eq_add_neg]
      exact ((ih (hd ·.succ) (hs ·.succ) (Nat.le_of_succ_le_succ length)).times
        (hz.plus (hs 0 _ rfl))).plus (hd 0 _ rfl)

/-- A row that keeps within the cap and ends inside the band. `S k` holds its sizes at step `k`. -/
structure Search.Good (c : Search) (d s : Nat → K) (S : Nat → K → Prop) : Prop where
  archimedean : IsArchimedean K
  shifts : Holds c.bits c.shifts (-s ·)
  gapless : Gapless (S 0)
  start : Spans (S 0) (fix c.bits c.lo) (fix c.bits c.hi)
  next : ∀ k, S (k + 1) = Image size (Image (newtonRow c.shifts.length d s) (S k))
  capped : ∀ k < c.steps, ∀ x, Near (S (k + 1)) x → x ≤ fix c.bits c.cap
  inside : ∀ x, Near (S c.steps) x → fix c.bits c.below < x ∧ x < fix c.bits c.above

theorem imax_cases (a b : Int) : imax a b = a ∨ imax a b = b := by
  cases a <;> cases b <;>
    simp only [imax, Nat.sub_eq, Nat.add_eq, Int.ofNat_eq_natCast, true_or, or_true] <;> omega

theorem Pair.most_cases (p : Pair) : p.most = p.high ∨ p.most = p.lo ∨ (p.most : Int) = 0 := by
  have := imax_cases p.lo p.high
  unfold most
  generalize imax p.lo p.high = z at this
  cases z <;> simp only [Int.ofNat_eq_natCast] at * <;> omega

theorem Pair.le_least (p : Pair) : -p.high ≤ p.least ∧ -p.lo ≤ p.least := by
  have := imin_le p.lo p.high
  unfold least
  generalize imin p.lo p.high = z at this
  cases z <;> simp only [Int.ofNat_eq_natCast] at * <;> omega

namespace Search.Good
variable {c : Search} {d s : Nat → K} {S : Nat → K → Prop} {box : List Pair}

theorem reach (g : c.Good d s S) (has : Holds c.bits box d) (length : box.length = c.shifts.length)
    {T : K → Prop} (gapless : Gapless T) {lo hi : Nat} (points : List Nat)
    (spans : Spans T (fix c.bits lo) (fix c.bits hi)) :
    Spans (Image (newtonRow c.shifts.length d s) T) (-fix c.bits (c.reach box points lo hi).high)
      (fix c.bits (c.reach box points lo hi).lo) := by
  let P (r : Pair) :=
    Spans (Image (newtonRow c.shifts.length d s) T) (-fix c.bits r.high) (fix c.bits r.lo)
  have order {m n : Nat} (h : m ≤ n) : (fix c.bits m : K) ≤ fix c.bits n :=
    fix_le.mpr (Int.ofNat_le.mpr h)
  have one {a b : Nat} (h : a ≤ b) (left : lo ≤ b) (right : a ≤ hi) : P (c.enclose box a b) := by
    have ⟨x, near, above, below⟩ := spans.meets gapless (order h) (order left) (order right)
    have hx : Pair.Has ⟨.ofNat a, isub 0 b⟩ c.bits x := ⟨above, by
      rw [isub_eq, Int.subNatNat_eq_coe, Int.natCast_zero, Int.zero_sub, fix_neg]
      exact OrderedAdd.neg_le_iff.mp ((AddCommGroup.neg_neg x).symm ▸ below)⟩
    have value := (enclosed_has (hx.times hx) has g.shifts (Nat.le_of_eq length)).times hx
    rw [length] at value
    have near := near.image (.newtonRow c.shifts.length d s)
    exact ⟨⟨_, near, OrderedAdd.le_neg_iff.mp value.2⟩, _, near, value.1⟩
  have both {p q : Pair} (hp : P p) (hq : P q) : P (p.join q) := by
    show P ⟨imax p.lo q.lo, imax p.high q.high⟩
    constructor
    · rcases imax_cases p.high q.high with h | h <;> simp only [h] <;>
        first | exact hp.1 | exact hq.1
    · rcases imax_cases p.lo q.lo with h | h <;> simp only [h] <;> first | exact hp.2 | exact hq.2
  have choose {b : Bool} {p q : Pair} (no : ¬ b → P p) (yes : b → P q) : P (b.rec p q) := by
    cases b
    · exact no nofun
    · exact yes rfl
  refine choose (fun h => one (by rw [Nat.ble_eq] at h; omega) lo.le_refl hi.le_refl) fun h => ?_
  rw [Nat.ble_eq] at h
  induction points with
  | nil => exact both (one lo.le_refl lo.le_refl h) (one hi.le_refl h hi.le_refl)
  | cons x _ ih =>
    exact choose (fun _ => ih) fun left => choose (fun _ => ih) fun right =>
      both (one x.le_refl (Nat.le_of_ble_eq_true left) (Nat.le_of_ble_eq_true right)) ih

theorem survives (g : c.Good d s S) (has : Holds c.bits box d)
    (length : box.length = c.shifts.length) (points : List Nat) (n k : Nat) (sum : k + n = c.steps)
    (gapless : Gapless (S k)) (lo hi : Nat) (spans : Spans (S k) (fix c.bits lo) (fix c.bits hi)) :
    ¬ c.fails box points n lo hi := fun fails => by
  induction n generalizing k lo hi with
  | zero =>
    obtain rfl : k = c.steps := sum
    have ⟨⟨x, hx, low⟩, y, hy, high⟩ := spans
    rcases Bool.or_eq_true_iff.mp fails with h | h <;>
      have h := (fix_le (K := K) (bits := c.bits)).mpr (of_decide_eq_true h)
    · exact Preorder.not_ge_of_lt (g.inside x hx).1 (le_trans low h)
    · exact Preorder.not_ge_of_lt (g.inside y hy).2 (le_trans h high)
  | succ n ih =>
    have reached := g.reach has length gapless points spans
    have gapless := gapless.image g.archimedean (.newtonRow c.shifts.length d s)
    change (Nat.ble (c.reach box points lo hi).most c.cap).rec (motive := fun _ => Bool) true
      (c.fails box points n ((c.reach box points lo hi).least -
        ((c.reach box points lo hi).least - c.cap)) (c.reach box points lo hi).most) = true at fails
    generalize c.reach box points lo hi = r at reached fails
    have ⟨⟨x, hx, low⟩, y, hy, high⟩ :
        Spans (S (k + 1)) (fix c.bits r.least) (fix c.bits r.most) := by
      rw [g.next]
      refine reached.sizes gapless ?_ ?_
      · rw [← fix_neg, ← fix_neg, fix_le, fix_le]
        exact ⟨r.le_least.1, r.le_least.2, fix_nonneg _⟩
      · rw [AddCommGroup.neg_neg, ← fix_zero (bits := c.bits), fix_le, fix_le, fix_le]
        have := r.most_cases; omega
    have capped := g.capped k (by omega)
    rw [Nat.ble_eq_true_of_le (Int.ofNat_le.mp (fix_le.mp (le_trans high (capped y hy))))] at fails
    refine ih (k + 1) (by omega) (g.next k ▸ gapless.image g.archimedean .abs) _ _
      ⟨⟨x, hx, ?_⟩, y, hy, high⟩ fails
    rcases Nat.le_total r.least c.cap with h | h
    · exact le_trans low (fix_le.mpr (by omega))
    · exact le_trans (capped x hx) (fix_le.mpr (by omega))

end Search.Good

end NewtonSchulz.Checker
