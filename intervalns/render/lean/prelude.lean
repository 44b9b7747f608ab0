/-! ## A checker, proved sound

This part is the same in every file. Nothing in it has to be trusted: Lean checks it. -/

noncomputable section
namespace Checker
open Lean.Grind Std
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

theorem cast_pos {n : Int} (h : 0 < n) : (0 : K) < n := OrderedRing.pos_intCast_of_pos n h

theorem cast_nonneg {n : Int} (h : 0 ≤ n) : (0 : K) ≤ n := OrderedRing.nonneg_intCast_of_nonneg n h

theorem add_nonneg {a b : K} (ha : 0 ≤ a) (hb : 0 ≤ b) : 0 ≤ a + b :=
  Semiring.add_zero (0 : K) ▸ OrderedAdd.add_le_add ha hb

theorem le_of_scaled {a b c d : K} (hc : 0 < c) (hd : 0 ≤ d) (h : (b - a) * c = d) : a ≤ b :=
  OrderedAdd.sub_nonneg_iff.mp <| (Field.IsOrdered.mul_le_mul_iff_of_pos_right hc).mp <| by
    rwa [Semiring.zero_mul, h]

/-- In a field that has decimals of its own, they are the decimals of this file. -/
theorem decimals_eq [own : OfScientific K] [LawfulOfScientific K] : decimals = own := by
  refine congrArg OfScientific.mk (funext fun m => funext fun s => funext fun e => ?_)
  rw [Semiring.ofNat_eq_natCast m]
  exact (LawfulOfScientific.ofScientific_def (α := K)).symm

/-! ### Numbers -/

/-- A number as it is written, so that its `value` is the statement's literal by definition. -/
inductive Num
  | whole (n : Nat)
  | decimal (digits : Nat) (negative : Bool) (exponent : Nat)
  | neg (a : Num)
  | over (a : Num) (d : Nat)

instance : OfNat Num n := ⟨.whole n⟩
instance : OfScientific Num := ⟨.decimal⟩
instance : Neg Num := ⟨.neg⟩

def Num.value : Num → K
  | whole n => OfNat.ofNat n
  | decimal m s e => OfScientific.ofScientific m s e
  | neg a => -a.value
  | over a d => a.value / OfNat.ofNat d

def Num.top : Num → Int
  | whole n | decimal n true _ => n
  | decimal m false e => (m * Nat.pow 10 e : Nat)
  | neg a => -a.top
  | over a d => if d = 0 then 0 else a.top

def Num.bottom : Num → Int
  | whole _ | decimal _ false _ => 1
  | decimal _ true e => Nat.pow 10 e
  | neg a => a.bottom
  | over a d => if d = 0 then 1 else a.bottom * d

theorem Num.bottom_pos : ∀ a : Num, 0 < a.bottom
  | whole _ | decimal _ false _ | over _ 0 => Int.one_pos
  | decimal _ true _ => Int.natCast_pos.mpr (Nat.pow_pos (by decide))
  | neg a => a.bottom_pos
  | over a (d + 1) => Int.mul_pos a.bottom_pos (Int.natCast_pos.mpr d.succ_pos)

theorem Num.top_eq (a : Num) : (a.top : K) = a.value * a.bottom := by
  have nonzero {n : Nat} (h : 0 < n) : (n : K) ≠ 0 :=
    Preorder.ne_of_gt (OrderedRing.pos_natCast_of_pos n h)
  have power (e : Nat) : (10 : K) ^ e = (Nat.pow 10 e : Nat) := by
    rw [Nat.pow_eq, Semiring.natCast_pow, Semiring.ofNat_eq_natCast]
  induction a with
  | whole n =>
    rw [top, value, bottom, Ring.intCast_natCast, Ring.intCast_one, Semiring.mul_one,
      Semiring.ofNat_eq_natCast]
  | decimal m s e =>
    cases s
    · show _ = OfNat.ofNat m * (10 : K) ^ e * _
      rw [top, bottom, power, Ring.intCast_natCast, Ring.intCast_one, Semiring.mul_one,
        Semiring.natCast_mul, Semiring.ofNat_eq_natCast m]
    · show _ = OfNat.ofNat m / (10 : K) ^ e * _
      rw [top, bottom, power, Ring.intCast_natCast, Ring.intCast_natCast,
        Field.div_mul_cancel (nonzero (n := Nat.pow 10 e) (Nat.pow_pos (by decide))),
        Semiring.ofNat_eq_natCast m]
  | neg a ih => rw [top, value, bottom, Ring.intCast_neg, ih, Ring.neg_mul]
  | over a d ih =>
    rw [top, value, bottom]
    split
    · subst d; rw [Field.div_zero, Semiring.zero_mul, Ring.intCast_zero]
    · rw [ih, Int.mul_comm, Ring.intCast_mul, Ring.intCast_natCast, Semiring.ofNat_eq_natCast d,
        ← Semiring.mul_assoc, Field.div_mul_cancel (nonzero (Nat.pos_of_ne_zero ‹_›))]

def Num.gap (a b : Num) : Int := b.top * a.bottom - a.top * b.bottom

theorem Num.gap_eq (a b : Num) :
    (b.value - a.value) * (a.bottom * b.bottom : Int) = (a.gap b : K) := by
  simp only [gap, Ring.intCast_sub, Ring.intCast_mul, top_eq]
  grobner

theorem Num.le {a b : Num} (h : 0 ≤ a.gap b) : (a.value : K) ≤ b.value :=
  le_of_scaled (cast_pos (Int.mul_pos a.bottom_pos b.bottom_pos)) (cast_nonneg h) (gap_eq a b)

theorem Num.lt {a b : Num} (h : 0 < a.gap b) : (a.value : K) < b.value :=
  OrderedAdd.sub_pos_iff.mp <| (Field.IsOrdered.mul_lt_mul_iff_of_pos_right
    (cast_pos (Int.mul_pos a.bottom_pos b.bottom_pos))).mp <| by
      rw [Semiring.zero_mul, gap_eq]; exact cast_pos h

structure Interval where
  lo : Num
  hi : Num

def Interval.Has (I : Interval) (x : K) : Prop := I.lo.value ≤ x ∧ x ≤ I.hi.value

def Interval.Misses (I : Interval) (x : K) : Prop := x < I.lo.value ∨ I.hi.value < x

abbrev Interval.Inside (I J : Interval) : Prop := 0 ≤ J.lo.gap I.lo ∧ 0 ≤ I.hi.gap J.hi

abbrev Interval.Apart (I J : Interval) : Prop := 0 < I.hi.gap J.lo ∨ 0 < J.hi.gap I.lo

theorem Interval.Has.inside {I J : Interval} {x : K} (hx : I.Has x) (h : I.Inside J) : J.Has x :=
  ⟨le_trans (Num.le h.1) hx.1, le_trans hx.2 (Num.le h.2)⟩

theorem Interval.Has.apart {I J : Interval} {x : K} (hx : I.Has x) (h : I.Apart J) : J.Misses x :=
  h.imp (Preorder.lt_of_le_of_lt hx.2 ∘ Num.lt) fun h => Preorder.lt_of_lt_of_le (Num.lt h) hx.1

theorem Interval.Misses.not_has {I : Interval} {x : K} (h : I.Misses x) : ¬ I.Has x :=
  fun hx => h.elim (Preorder.not_ge_of_lt · hx.1) (Preorder.not_ge_of_lt · hx.2)

theorem Num.point (a : Num) : Interval.Has ⟨a, a⟩ (a.value : K) := ⟨le_refl _, le_refl _⟩

/-! ### Polynomials: lists of integers, the constant term first -/

def eval (x : K) : List Int → K
  | [] => 0
  | c :: p => c + x * eval x p

def scale (a : Int) : List Int → List Int
  | [] => []
  | c :: p => a * c :: scale a p

def add : List Int → List Int → List Int
  | [], q => q
  | p, [] => p
  | c :: p, d :: q => (c + d) :: add p q

def mul : List Int → List Int → List Int
  | [], _ => []
  | c :: p, q => add (scale c q) (0 :: mul p q)

def monomial (c : Int) : Nat → List Int
  | 0 => [c]
  | n + 1 => 0 :: monomial c n

def zero (p : List Int) : Bool := p.all (· == 0)

theorem eval_scale (x : K) (a : Int) (p : List Int) : eval x (scale a p) = a * eval x p := by
  induction p <;> simp only [scale, eval, Ring.intCast_mul, Semiring.mul_zero,
    Semiring.left_distrib, CommSemiring.mul_left_comm x, *]

theorem eval_add (x : K) (p q : List Int) : eval x (add p q) = eval x p + eval x q := by
  fun_induction add p q <;> simp only [eval, Ring.intCast_add, Semiring.left_distrib,
    Semiring.add_zero, AddCommMonoid.zero_add, Semiring.add_assoc, AddCommMonoid.add_left_comm, *]

theorem eval_mul (x : K) (p q : List Int) : eval x (mul p q) = eval x p * eval x q := by
  induction p <;> simp only [mul, eval, eval_add, eval_scale, Ring.intCast_zero, Semiring.zero_mul,
    AddCommMonoid.zero_add, Semiring.right_distrib, Semiring.mul_assoc, *]

theorem eval_monomial (x : K) (c : Int) (n : Nat) : eval x (monomial c n) = c * x ^ n := by
  induction n <;> simp only [monomial, eval, Semiring.pow_zero, Semiring.pow_succ,
    Ring.intCast_zero, Semiring.zero_mul, Semiring.mul_one, Semiring.add_zero,
    AddCommMonoid.zero_add, CommSemiring.mul_comm x, Semiring.mul_assoc, *]

theorem eval_zero (x : K) : ∀ {p : List Int}, zero p → eval x p = 0
  | [], _ => rfl
  | c :: p, h => by
    have h := Bool.and_eq_true_iff.mp h
    rw [eval, eq_of_beq h.1, eval_zero x (p := p) h.2, Ring.intCast_zero, Semiring.mul_zero,
      Semiring.add_zero]

/-- A step as it is written, so that its `value` is the statement's polynomial by definition. -/
inductive Row
  | term (c : Num) (power : Nat)
  | add (r : Row) (c : Num) (power : Nat)
  | sub (r : Row) (c : Num) (power : Nat)

def times (c : Num) (x : K) : Nat → K
  | 0 => c.value
  | 1 => c.value * x
  | n => c.value * x ^ n

def Row.value : Row → K → K
  | term c n, x => times c x n
  | add r c n, x => r.value x + times c x n
  | sub r c n, x => r.value x - times c x n

def Row.bottom : Row → Int
  | term c _ => c.bottom
  | add r c _ | sub r c _ => r.bottom.lcm c.bottom

/-- The coefficients times `d`, a multiple of every denominator. -/
def Row.scaled (d : Int) : Row → List Int
  | term c n => monomial (c.top * (d / c.bottom)) n
  | add r c n => Checker.add (r.scaled d) (monomial (c.top * (d / c.bottom)) n)
  | sub r c n => Checker.add (r.scaled d) (monomial (-(c.top * (d / c.bottom))) n)

def Row.top (r : Row) : List Int := r.scaled r.bottom

theorem Row.bottom_pos : ∀ r : Row, 0 < r.bottom
  | term c _ => c.bottom_pos
  | add r c _ | sub r c _ =>
    Int.natCast_pos.mpr (Int.lcm_pos (Int.ne_of_gt r.bottom_pos) (Int.ne_of_gt c.bottom_pos))

theorem Row.top_eq (r : Row) (x : K) : eval x r.top = r.value x * r.bottom := by
  have one {c : Num} {d : Int} (h : c.bottom ∣ d) (n : Nat) :
      (c.top * (d / c.bottom) : Int) * x ^ n = times c x n * d := by
    rw [Ring.intCast_mul, c.top_eq, Semiring.mul_assoc c.value, ← Ring.intCast_mul,
      Int.mul_ediv_cancel' h, CommSemiring.mul_comm c.value, Semiring.mul_assoc,
      CommSemiring.mul_comm]
    match n with
    | 0 => rw [Semiring.pow_zero, Semiring.mul_one]; rfl
    | 1 => rw [Semiring.pow_one]; rfl
    | _ + 2 => rfl
  suffices all : ∀ d, r.bottom ∣ d → eval x (r.scaled d) = r.value x * d from all _ (Int.dvd_refl _)
  intro d h
  induction r with
  | term c n => exact (eval_monomial ..).trans (one h n)
  | add r c n ih =>
    have h := Int.coe_lcm_dvd_iff.mp h
    exact (eval_add ..).trans <| by
      rw [eval_monomial, ih h.1, one h.2, ← Semiring.right_distrib]; rfl
  | sub r c n ih =>
    have h := Int.coe_lcm_dvd_iff.mp h
    exact (eval_add ..).trans <| by
      rw [eval_monomial, ih h.1, Ring.intCast_neg, Ring.neg_mul, one h.2, ← Ring.neg_mul,
        ← Semiring.right_distrib, ← Ring.sub_eq_add_neg]; rfl

/-! ### Sums and products that the kernel reduces twice as fast as `Int`'s own -/

def isub (m n : Nat) : Int := (n.ble m).rec (.negSucc (n.sub m.succ)) (.ofNat (m.sub n))

def iadd (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.add n)) fun n => isub m n.succ)
  (fun m => b.rec (fun n => isub n m.succ) fun n => .negSucc (m.add n).succ)

def imul (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.mul n)) fun n => isub .zero (m.mul n.succ))
  (fun m => b.rec (fun n => isub .zero (m.succ.mul n)) fun n => .ofNat (m.succ.mul n.succ))

theorem isub_eq (m n : Nat) : isub m n = Int.subNatNat m n := by
  unfold isub
  cases h : n.ble m
  · exact (Int.subNatNat_of_lt (Nat.lt_of_not_le (Nat.not_le_of_not_ble_eq_true (by simp [h])))).symm
  · exact (Int.subNatNat_of_le (Nat.le_of_ble_eq_true h)).symm

theorem iadd_eq (a b : Int) : iadd a b = a + b := by
  cases a <;> cases b <;> first | exact isub_eq .. | rfl

theorem imul_eq (a b : Int) : imul a b = a * b := by
  have negate (n : Nat) : isub .zero n = Int.negOfNat n := by rw [isub_eq]; cases n <;> rfl
  cases a <;> cases b <;> first | exact negate _ | rfl

/-! ### Bernstein's bound on a cell

Every `x` from `a / a'` to `b / b'` is `(a u + b v) / (a' u + b' v)` for some `u, v ≥ 0`. Horner's
rule then writes `p x` as `Q / W` for two forms in `u` and `v`, kept as one list of pairs of
coefficients. A linear inequality that holds of every pair holds of `Q` and `W`. -/

def horner (a a' b b' c q₀ w₀ : Int) : List (Int × Int) → List (Int × Int)
  | [] => let w' := imul b' w₀; [(iadd (imul b q₀) (imul c w'), w')]
  | (q, w) :: rest =>
    let w' := iadd (imul a' w) (imul b' w₀)
    (iadd (iadd (imul a q) (imul b q₀)) (imul c w'), w') :: horner a a' b b' c q w rest

def bernstein (a b : Num) : List Int → List (Int × Int)
  | [] => [(0, 1)]
  | [c] => [(c, 1)]
  | c :: p => horner a.top a.bottom b.top b.bottom c 0 0 (bernstein a b p)

def form (u v : K) (part : Int × Int → Int) : List (Int × Int) → K
  | [] => 0
  | pair :: rest => part pair * u ^ rest.length + v * form u v part rest

theorem horner_length (a a' b b' c q w : Int) (l : List (Int × Int)) :
    (horner a a' b b' c q w l).length = l.length + 1 := by
  induction l generalizing q w with
  | nil => rfl
  | cons _ _ ih => exact congrArg (· + 1) (ih ..)

theorem form_horner (u v : K) (a a' b b' c q w : Int) (l : List (Int × Int)) :
    form u v (·.2) (horner a a' b b' c q w l)
      = (a' * u + b' * v) * form u v (·.2) l + b' * w * u ^ l.length ∧
    form u v (·.1) (horner a a' b b' c q w l) = (a * u + b * v) * form u v (·.1) l
      + b * q * u ^ l.length + c * form u v (·.2) (horner a a' b b' c q w l) := by
  induction l generalizing q w <;>
    simp only [horner, form, horner_length, List.length, Semiring.pow_zero, Semiring.pow_succ,
      iadd_eq, imul_eq, Ring.intCast_add, Ring.intCast_mul, *] <;>
    constructor <;> grobner

theorem form_bernstein {a b : Num} {u v x : K} (pos : 0 < a.bottom * u + b.bottom * v)
    (hx : a.top * u + b.top * v = x * (a.bottom * u + b.bottom * v)) (p : List Int) :
    0 < form u v (·.2) (bernstein a b p) ∧
    form u v (·.1) (bernstein a b p) = eval x p * form u v (·.2) (bernstein a b p) := by
  fun_induction bernstein a b p <;>
    simp only [form, form_horner, eval, List.length, Semiring.pow_zero, Ring.intCast_zero,
      Ring.intCast_one, Semiring.mul_one, Semiring.mul_zero, Semiring.zero_mul, Semiring.add_zero,
      OrderedRing.zero_lt_one, and_self]
  rename_i ih
  exact ⟨OrderedRing.mul_pos pos ih.1, by
    rw [hx, ih.2, Semiring.right_distrib _ (x * _), Semiring.add_comm, Semiring.mul_assoc x,
      Semiring.mul_assoc x, CommSemiring.mul_left_comm _ (eval ..)]⟩

def above (α β : Int) (l : List (Int × Int)) : Bool :=
  l.all fun pair => 0 ≤ iadd (imul α pair.1) (imul β pair.2)

theorem form_above {u v : K} (hu : 0 ≤ u) (hv : 0 ≤ v) {α β : Int} :
    ∀ {l}, above α β l → 0 ≤ α * form u v (·.1) l + β * form u v (·.2) l
  | [], _ => by simp only [form, Semiring.mul_zero, Semiring.add_zero, le_refl]
  | pair :: l, h => by
    have h := Bool.and_eq_true_iff.mp h
    have power (n : Nat) : 0 ≤ u ^ n := by
      induction n with
      | zero => rw [Semiring.pow_zero]; exact OrderedRing.zero_le_one
      | succ n ih => rw [Semiring.pow_succ]; exact OrderedRing.mul_nonneg ih hu
    refine le_trans (add_nonneg
      (OrderedRing.mul_nonneg (cast_nonneg (of_decide_eq_true h.1)) (power l.length))
      (OrderedRing.mul_nonneg hv (form_above hu hv (l := l) h.2))) (le_of_eq ?_)
    simp only [form, iadd_eq, imul_eq, Ring.intCast_add, Ring.intCast_mul]
    clear h power hu hv; grobner

theorem weights {a b : Num} {x : K} (hx : Interval.Has ⟨a, b⟩ x) :
    ∃ u v : K, 0 ≤ u ∧ 0 ≤ v ∧ 0 < a.bottom * u + b.bottom * v ∧
      a.top * u + b.top * v = x * (a.bottom * u + b.bottom * v) := by
  have a' : (0 : K) < a.bottom := cast_pos a.bottom_pos
  have b' : (0 : K) < b.bottom := cast_pos b.bottom_pos
  simp only [Num.top_eq]
  rcases PartialOrder.le_iff_lt_or_eq.mp hx.1 with h | h
  · have u := OrderedRing.mul_nonneg (OrderedAdd.sub_nonneg_iff.mpr hx.2) (le_of_lt b')
    have v := OrderedRing.mul_pos (OrderedAdd.sub_pos_iff.mpr h) a'
    refine ⟨_, _, u, le_of_lt v, ?_, by grobner⟩
    exact Preorder.lt_of_lt_of_le (OrderedRing.mul_pos b' v) <| by
      simpa only [AddCommMonoid.zero_add] using
        OrderedAdd.add_le_left (OrderedRing.mul_nonneg (le_of_lt a') u) _
  · refine ⟨1, 0, OrderedRing.zero_le_one, le_refl _, ?_⟩
    simp only [← h, Semiring.mul_one, Semiring.mul_zero, Semiring.add_zero, a', and_self]

theorem above_sound {a b : Num} {α β : Int} {p : List Int} {x : K} (hx : Interval.Has ⟨a, b⟩ x)
    (h : above α β (bernstein a b p)) : 0 ≤ α * eval x p + β := by
  obtain ⟨u, v, hu, hv, pos, hx⟩ := weights hx
  obtain ⟨pos, ratio⟩ := form_bernstein pos hx p
  exact le_of_scaled pos (form_above hu hv h) <| by
    rw [ratio, Ring.sub_eq_add_neg, AddCommGroup.neg_zero, Semiring.add_zero,
      Semiring.right_distrib, Semiring.mul_assoc]

/-! ### Links: one step maps an interval into the next -/

def cells (test : Num → Num → Bool) (hi : Num) : Num → List Num → Bool
  | lo, [] => test lo hi
  | lo, cut :: cuts => test lo cut && cells test hi cut cuts

theorem cells_sound {test : Num → Num → Bool} {hi : Num} {x : K} : ∀ {lo cuts},
    cells test hi lo cuts → Interval.Has ⟨lo, hi⟩ x → ∃ a b, Interval.Has ⟨a, b⟩ x ∧ test a b
  | _, [], h, hx => ⟨_, _, hx, h⟩
  | _, cut :: _, h, hx =>
    have h := Bool.and_eq_true_iff.mp h
    (le_total (a := x) (b := cut.value)).elim
      (fun left => ⟨_, cut, ⟨hx.1, left⟩, h.1⟩) fun right => cells_sound h.2 ⟨right, hx.2⟩

/-- For a bound that is attained: the distance to it is `root² * cofactor / divisor`. -/
structure Square where
  root : List Int
  cofactor : List Int
  divisor : Int

structure Link where
  cuts : List Num
  image : Interval
  squares : Option (Square × Square)

/-- Whether `(α p + β) / unit` is the square's expression, with a cofactor of at least 0. -/
def Square.shows (s : Square) (α β unit : Int) (p : List Int) (I : Interval) (cuts : List Num) :=
  0 < s.divisor && zero (add (scale s.divisor (add (scale α p) [β]))
    (scale (-unit) (mul s.root (mul s.root s.cofactor)))) &&
  cells (fun a b => above 1 0 (bernstein a b s.cofactor)) I.hi I.lo cuts

theorem Square.sound {s : Square} {α β unit : Int} {p I cuts} {x : K} (hx : I.Has x)
    (pos : 0 < unit) (h : s.shows α β unit p I cuts) : 0 ≤ α * eval x p + β := by
  simp only [shows, Bool.and_eq_true, decide_eq_true_eq] at h
  obtain ⟨a, b, cell, test⟩ := cells_sound h.2 hx
  have identity := eval_zero x h.1.2
  have square :=
    OrderedRing.mul_nonneg (OrderedRing.sq_nonneg (a := eval x s.root)) (above_sound cell test)
  refine le_of_scaled (cast_pos h.1.1) (OrderedRing.mul_nonneg (le_of_lt (cast_pos pos)) square) ?_
  simp only [eval_add, eval_scale, eval_mul, eval, Ring.intCast_neg, Ring.intCast_one,
    Ring.intCast_zero] at identity ⊢
  clear h test pos square; grobner

def Link.shows (l : Link) (r : Row) (I : Interval) : Bool :=
  let lo := l.image.lo
  let hi := l.image.hi
  match l.squares with
  | none => cells (fun a b => above lo.bottom (-lo.top * r.bottom) (bernstein a b r.top) &&
      above (-hi.bottom) (hi.top * r.bottom) (bernstein a b r.top)) I.hi I.lo l.cuts
  | some (s, t) => s.shows lo.bottom (-lo.top * r.bottom) (lo.bottom * r.bottom) r.top I l.cuts &&
      t.shows (-hi.bottom) (hi.top * r.bottom) (hi.bottom * r.bottom) r.top I l.cuts

theorem Link.sound {l : Link} {r : Row} {I : Interval} {x : K} (h : l.shows r I) (hx : I.Has x) :
    l.image.Has (r.value x) := by
  have pos (c : Num) := Int.mul_pos c.bottom_pos r.bottom_pos
  suffices h : 0 ≤ l.image.lo.bottom * eval x r.top + (-l.image.lo.top * r.bottom : Int) ∧
      0 ≤ (-l.image.hi.bottom : Int) * eval x r.top + (l.image.hi.top * r.bottom : Int) by
    refine ⟨le_of_scaled (cast_pos (pos l.image.lo)) h.1 ?_,
      le_of_scaled (cast_pos (pos l.image.hi)) h.2 ?_⟩ <;>
    simp only [Row.top_eq, Ring.intCast_mul, Ring.intCast_neg, Num.top_eq] <;>
    clear h pos <;> grobner
  unfold shows at h
  split at h
  · obtain ⟨a, b, cell, test⟩ := cells_sound h hx
    exact (Bool.and_eq_true_iff.mp test).imp (above_sound cell) (above_sound cell)
  · exact (Bool.and_eq_true_iff.mp h).imp (Square.sound hx (pos _)) (Square.sound hx (pos _))

/-! ### Chains: an orbit stays in a sequence of intervals -/

/-- Step `k` applies row `index k`. The links come in pages of `page`, to be looked up quickly. -/
structure Chain where
  rows : List Row
  index : Nat → Nat
  start : Interval
  page : Nat
  pages : List (List Link)

namespace Chain
variable {c : Chain} {x : Nat → K} {m : Nat}

def row (c : Chain) (k : Nat) : Row := c.rows.getD (c.index k) (.term 1 1)

def link (c : Chain) (k : Nat) : Link :=
  (c.pages.getD (k / c.page) []).getD (k % c.page) ⟨[], c.start, none⟩

def interval (c : Chain) : Nat → Interval
  | 0 => c.start
  | k + 1 => (c.link k).image

/-- The first `m` links hold. -/
def Holds (c : Chain) (m : Nat) : Prop := ∀ k < m, (c.link k).shows (c.row k) (c.interval k)

theorem empty : c.Holds 0 := nofun

theorem Holds.more (h : c.Holds m) (n : Nat)
    (new : (List.range' m (n - m)).all fun k => (c.link k).shows (c.row k) (c.interval k)) :
    c.Holds n := fun k hk =>
  if old : k < m then h k old else List.all_eq_true.mp new k (List.mem_range'_1.mpr (by omega))

structure Orbit (c : Chain) (x : Nat → K) : Prop where
  start : c.start.Has (x 0)
  step : ∀ k, x (k + 1) = (c.row k).value (x k)

theorem orbit (table : List (K → K)) (same : table = c.rows.map Row.value)
    (step : ∀ k, x (k + 1) = table.getD (c.index k) id (x k)) (start : c.start.Has (x 0)) :
    c.Orbit x := by
  refine ⟨start, fun k => ?_⟩
  rw [step, same, row, List.getD_eq_getElem?_getD, List.getD_eq_getElem?_getD, List.getElem?_map]
  cases c.rows[c.index k]?
  · exact (Semiring.one_mul _).symm
  · rfl

theorem Orbit.reaches (o : c.Orbit x) (h : c.Holds m) : ∀ k ≤ m, (c.interval k).Has (x k)
  | 0, _ => o.start
  | k + 1, hk => o.step k ▸ Link.sound (h k hk) (o.reaches h k (Nat.le_of_succ_le hk))

/-- From step `j` on the rows repeat every `d` steps, and `d` links lead back into interval `j`. -/
structure Loop (c : Chain) (j d : Nat) : Prop where
  holds : c.Holds (j + d)
  repeats : ∀ k, j ≤ k → c.index (k + d) = c.index k
  closes : 0 < d ∧ (c.interval (j + d)).Inside (c.interval j)

theorem Orbit.returns {j d : Nat} (o : c.Orbit x) (l : c.Loop j d) (k : Nat) (hk : j ≤ k) :
    (c.interval (j + (k - j) % d)).Has (x k) := by
  have row (i : Nat) : ∀ n, c.index (j + i + d * n) = c.index (j + i) := fun n => by
    induction n with
    | zero => rfl
    | succ n ih => rw [Nat.mul_succ, ← Nat.add_assoc, l.repeats _ (by omega), ih]
  have lap (n : Nat) (start : (c.interval j).Has (x (j + d * n))) (i : Nat) (hi : i ≤ d) :
      (c.interval (j + i)).Has (x (j + i + d * n)) := by
    induction i with
    | zero => exact start
    | succ i ih =>
      rw [← Nat.add_assoc, Nat.add_right_comm _ 1, o.step, Chain.row, row]
      exact Link.sound (l.holds _ (Nat.add_lt_add_left hi j)) (ih (Nat.le_of_succ_le hi))
  have laps (n : Nat) : (c.interval j).Has (x (j + d * n)) := by
    induction n with
    | zero => exact o.reaches l.holds j (Nat.le_add_right j d)
    | succ n ih =>
      rw [Nat.mul_succ, ← Nat.add_assoc, Nat.add_right_comm]
      exact (lap n ih d (Nat.le_refl d)).inside l.closes.2
  have := lap _ (laps ((k - j) / d)) _ (Nat.le_of_lt (Nat.mod_lt (k - j) l.closes.1))
  rwa [Nat.add_assoc, Nat.mod_add_div, Nat.add_sub_cancel' hk] at this

theorem Orbit.stays {j d : Nat} (o : c.Orbit x) (l : c.Loop j d) (band : Interval) (n : Nat)
    (h : (List.range' (min j n) (j + d - min j n)).all fun k => (c.interval k).Inside band)
    (k : Nat) (hk : n ≤ k) : band.Has (x k) := by
  have inside i (h₁ : min j n ≤ i) (h₂ : i < j + d) : (c.interval i).Inside band :=
    of_decide_eq_true (List.all_eq_true.mp h i (List.mem_range'_1.mpr (by omega)))
  by_cases late : j ≤ k
  · exact (o.returns l k late).inside <| inside _ (Nat.le_add_right_of_le (Nat.min_le_left j n))
      (Nat.add_lt_add_left (Nat.mod_lt _ l.closes.1) j)
  · have early := Nat.lt_add_right d (Nat.lt_of_not_le late)
    exact (o.reaches l.holds k (Nat.le_of_lt early)).inside
      (inside k (Nat.le_trans (Nat.min_le_right j n) hk) early)

end Chain

-- Only the kernel runs these. Else a failed check is run again, far more slowly, to explain it.
attribute [irreducible] Link.shows Num.gap Row.top

end Checker
end
