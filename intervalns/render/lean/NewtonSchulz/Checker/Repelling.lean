module
public import NewtonSchulz.Checker.Obstacles
public import NewtonSchulz.Checker.Slopes
@[expose] public section

/-! ### A fixed point that repels

An orbit then tends to 1 only by landing on it. If a number `q` that shares no factor with any
leading coefficient divides an input's denominator, it divides that of every later value too. So
that input never lands on 1. -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

/-- `x` is a fraction with `q` in its denominator, and no factor of `q` in its numerator. -/
def Pole (q : Nat) (x : K) : Prop := ∃ m d : Int, x * (q * d : Int) = m ∧ Int.gcd q m = 1

namespace Pole
variable {q : Nat} {x y : K}

theorem mul (hx : Pole q x) {m d : Int} (hy : y * d = m) (coprime : Int.gcd q m = 1) :
    Pole q (x * y) :=
  have ⟨n, e, hx, h⟩ := hx
  ⟨n * m, e * d, by
    simp only [Ring.intCast_mul, ← hx, ← hy]; clear hx hy h coprime; grobner,
    (Int.gcd_mul_right_right_of_gcd_eq_one h).trans coprime⟩

theorem add (hx : Pole q x) (c : Int) : Pole q (c + x) :=
  have ⟨m, d, hx, h⟩ := hx
  ⟨m + q * (d * c), d, by
    simp only [Ring.intCast_add, Ring.intCast_mul, ← hx]; clear hx h; grobner,
    (Int.gcd_add_mul_left_right ..).trans h⟩

theorem ne_one (hx : Pole q x) (big : 1 < q) : x ≠ 1 := fun one => by
  have ⟨m, d, hx, h⟩ := hx
  rw [one, Semiring.one_mul] at hx
  have same := Int.le_antisymm (OrderedRing.le_of_intCast_le_intCast _ _ (le_of_eq hx))
    (OrderedRing.le_of_intCast_le_intCast _ _ (le_of_eq hx.symm))
  rw [← same, Int.gcd_mul_right_right] at h
  omega

end Pole

def leading : List Int → Int
  | [] => 0
  | c :: p => if zero p then c else leading p

theorem Pole.eval {q : Nat} {x : K} (hx : Pole q x) (big : 1 < q) (p : List Int)
    (h : Int.gcd q (leading p) = 1) : Pole q (x * eval x p) := by
  induction p with
  | nil => rw [leading, Int.gcd_zero_right] at h; omega
  | cons c p ih =>
    rw [leading] at h
    rw [Checker.eval]
    split at h
    · rw [eval_zero x ‹_›, Semiring.mul_zero, Semiring.add_zero]
      exact hx.mul (d := 1) (by rw [Ring.intCast_one, Semiring.mul_one]) h
    · have ⟨_, _, value, coprime⟩ := (ih h).add c
      exact hx.mul value coprime

theorem Pole.row {q : Nat} {x : K} (hx : Pole q x) (big : 1 < q) (r : Row)
    (h : Int.gcd q (leading r.top.tail) = 1) : Pole q (r.value x) := by
  have scaled : Pole q (Checker.eval x r.top) := by
    generalize r.top = p at h
    cases p with
    | nil => rw [List.tail, leading, Int.gcd_zero_right] at h; omega
    | cons c p => exact (hx.eval big p h).add c
  have ⟨m, d, value, coprime⟩ := scaled
  refine ⟨m, d * r.bottom, ?_, coprime⟩
  simp only [← value, r.top_eq, Ring.intCast_mul]
  clear value h coprime big; grobner

theorem lands {x : Nat → K} {h : K → K} (tame : Tame h) (steep : 1 < size (h 1)) {m : Nat}
    (step : ∀ k, m ≤ k → x (k + 1) - 1 = h (x k) * (x k - 1)) (misses : ∀ k, x k ≠ 1) :
    ¬ TendsToOne x := fun tends => by
  have ⟨δ, pos, close⟩ := tame.near 1 _ (OrderedAdd.sub_pos_iff.mpr steep)
  have ⟨N, near⟩ := tends_near tends pos
  have away : 0 < size (x (m + N) - 1) := by
    have := misses (m + N); have := size_cases (x (m + N) - 1)
    clear step misses close near; grind only
  have grows (k : Nat) : size (x (m + N) - 1) ≤ size (x (m + N + k) - 1) := by
    induction k with
    | zero => exact le_refl _
    | succ k ih =>
      have close := size_le.mp (close _ (near (m + N + k) (by omega)))
      have big : 1 ≤ size (h (x (m + N + k))) := by
        have := size_cases (h 1); have := size_cases (h (x (m + N + k)))
        clear step misses near ih; grind only
      rw [← Nat.add_assoc, step _ (by omega), size_mul]
      exact Semiring.one_mul (size (x (m + N) - 1)) ▸
        mul_le_mul OrderedRing.zero_le_one (size_nonneg _) big ih
  exact strays away (fun k => ⟨_, Nat.le_add_left .., grows k⟩) tends

theorem repelled {rows : List Row} {index : Nat → Nat} {x : Nat → K} (o : Exact rows index x)
    (σ : Num) (start : x 0 = σ.value) (m : Nat) (ends : ∀ k, m ≤ k → index k = m) (q : Nat)
    (s : Slope) (h : (rowAt rows m).hasSlope s.row 1 ∧ s.link.shows s.row ⟨1, 1⟩ ∧
      s.link.image.Apart ⟨-1, 1⟩ ∧ 1 < q ∧ σ.bottom = q ∧ Int.gcd q σ.top = 1 ∧
      (.term 1 1 :: rows).all fun r => Int.gcd q (leading r.top.tail) = 1) : ¬ TendsToOne x := by
  obtain ⟨slope, shows, apart, big, bottom, top, leads⟩ := h
  have member (i : Nat) : rowAt rows i ∈ .term 1 1 :: rows := by
    rw [rowAt, List.getD_eq_getElem?_getD]
    cases found : rows[i]?
    · exact .head _
    · exact .tail _ (List.mem_of_getElem? found)
  have poles (k : Nat) : Pole q (x k) := by
    induction k with
    | zero => exact ⟨σ.top, 1, by rw [start, Int.mul_one, ← bottom, σ.top_eq], top⟩
    | succ k ih =>
      exact o k ▸ ih.row big _ (of_decide_eq_true (List.all_eq_true.mp leads _ (member _)))
  have steep : s.row.value (1 : K) < -1 ∨ 1 < s.row.value (1 : K) :=
    (Link.sound shows (Num.point 1)).apart apart
  refine lands (Tame.row s.row) ?_ (m := m) (fun k hk => ?_) fun k => (poles k).ne_one big
  · exact LinearOrder.lt_of_not_le fun small =>
      Interval.Misses.not_has (I := ⟨-1, 1⟩) steep (size_le.mp small)
  · rw [o k, ends k hk]; exact Row.slope_eq slope _

end NewtonSchulz.Checker
