module

/-!
# Every sigma in [0.002, 1] is in [0.68, 1.32] after 5 steps

Written by `intervalns export`, and tested with Lean 4.33. It needs no library. The definitions
down to `Claim` are the whole statement. The file ends by proving

    theorem claim_holds : Claim K

for every ordered field `K`. `claim_holds_for` says the same in your own spelling.
-/

set_option maxRecDepth 100000
set_option maxHeartbeats 0

@[expose] public section

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K]

/-- Decimals are exact: `0.25` is `25 / 10^2`. -/
local instance decimals : OfScientific K where
  ofScientific m negative e := if negative then OfNat.ofNat m / 10^e else OfNat.ofNat m * 10^e

end NewtonSchulz

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K]
  [Std.LawfulOrderLT K] [Std.IsLinearOrder K] [Lean.Grind.OrderedRing K]
attribute [local instance] decimals

def step (t : K) : K := 3.4445*t - 4.775*t^3 + 2.0315*t^5

/-- Where `σ` is after `k` steps. -/
def iterate (σ : K) : Nat → K
  | 0 => σ
  | k + 1 => step (iterate σ k)

variable (K) in
def Claim : Prop :=
  ∀ σ : K, 0.002 ≤ σ → σ ≤ 1 →
    0.68 ≤ iterate σ 5 ∧ iterate σ 5 ≤ 1.32

end NewtonSchulz

/-! ## A checker, proved sound

This part does not depend on the certificate. Nothing in it has to be trusted: Lean checks it. -/

/-! ### Numbers and intervals -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

attribute [local instance] decimals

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

/-- A number as it is written, so that its `value` is the statement's literal by definition. -/
inductive Num
  | whole (n : Nat)
  | decimal (digits : Nat) (negative : Bool) (exponent : Nat)
  | neg (a : Num)
  | over (a : Num) (d : Nat)
  | plus (a b : Num)
  | times (a b : Num)

instance {n : Nat} : OfNat Num n := ⟨.whole n⟩
instance : OfScientific Num := ⟨.decimal⟩
instance : Neg Num := ⟨.neg⟩

def Num.value : Num → K
  | whole n => OfNat.ofNat n
  | decimal m s e => OfScientific.ofScientific m s e
  | neg a => -a.value
  | over a d => a.value / OfNat.ofNat d
  | plus a b => a.value + b.value
  | times a b => a.value * b.value

def Num.bottom : Num → Int
  | whole _ | decimal _ false _ => 1
  | decimal _ true e => Nat.pow 10 e
  | neg a => a.bottom
  | over a d => if d = 0 then 1 else a.bottom * d
  | plus a b | times a b => a.bottom * b.bottom

def Num.top : Num → Int
  | whole n | decimal n true _ => n
  | decimal m false e => (m * Nat.pow 10 e : Nat)
  | neg a => -a.top
  | over a d => if d = 0 then 0 else a.top
  | plus a b => a.top * b.bottom + b.top * a.bottom
  | times a b => a.top * b.top

theorem Num.bottom_pos : ∀ a : Num, 0 < a.bottom
  | whole _ | decimal _ false _ | over _ 0 => Int.one_pos
  | decimal _ true _ => Int.natCast_pos.mpr (Nat.pow_pos (by decide))
  | neg a => a.bottom_pos
  | over a (d + 1) => Int.mul_pos a.bottom_pos (Int.natCast_pos.mpr d.succ_pos)
  | plus a b | times a b => Int.mul_pos a.bottom_pos b.bottom_pos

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
  | plus a b iha ihb | times a b iha ihb =>
    simp only [top, value, bottom, Ring.intCast_add, Ring.intCast_mul, iha, ihb]
    clear nonzero power iha ihb; grobner

def Num.int (n : Int) : Num := if 0 ≤ n then whole n.natAbs else neg (whole n.natAbs)

theorem Num.int_value (n : Int) : ((Num.int n).value : K) = n := by
  have same : (Num.int n).top = n ∧ (Num.int n).bottom = 1 := by
    unfold int; split <;> exact ⟨by simp only [top]; omega, rfl⟩
  have := (Num.int n).top_eq (K := K)
  rwa [same.1, same.2, Ring.intCast_one, Semiring.mul_one, eq_comm] at this

def Num.gap (a b : Num) : Int := b.top * a.bottom - a.top * b.bottom

theorem Num.gap_swap (a b : Num) : b.gap a = -a.gap b := (Int.neg_sub ..).symm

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

-- Only the kernel runs this. Else a failed check is run again, far more slowly, to explain it.
attribute [irreducible] Num.gap

end NewtonSchulz.Checker

/-! ### Other spellings of a table's functions, and of its orbits -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

/-- `f i t = table[0] t ∧ f (i + 1) t = table[1] t ∧ ...`. -/
def Agree (f : Nat → K → K) (t : K) : Nat → List (K → K) → Prop
  | _, [] => True
  | i, [g] => f i t = g t
  | i, g :: rest => f i t = g t ∧ Agree f t (i + 1) rest

theorem Agree.get {f : Nat → K → K} {t : K} {i : Nat} {table : List (K → K)}
    (h : Agree f t i table) (j : Nat) (hj : j < table.length) :
    f (i + j) t = table.getD j id t := by
  induction table generalizing i j with
  | nil => cases hj
  | cons g rest ih =>
    match rest, j with
    | [], 0 => exact h
    | _ :: _, 0 => exact h.1
    | _ :: _, j + 1 =>
      rw [← Nat.add_assoc, Nat.add_right_comm]
      exact ih h.2 j (Nat.lt_of_succ_lt_succ hj)

theorem agree {f : Nat → K → K} (table : List (K → K)) (h : ∀ t, Agree f t 0 table) (j : Nat)
    (hj : j < table.length) (t : K) : f j t = table.getD j id t :=
  (congrArg (f · t) j.zero_add.symm).trans ((h t).get j hj)

theorem same_orbit {x y : Nat → K} (g : Nat → K → K) (start : y 0 = x 0)
    (hy : ∀ k, y (k + 1) = g k (y k)) : ∀ n, (∀ k < n, x (k + 1) = g k (x k)) → y n = x n
  | 0, _ => start
  | n + 1, hx => by
    rw [hy, hx n n.lt_succ_self, same_orbit g start hy n fun k hk => hx k (Nat.lt_succ_of_lt hk)]

end NewtonSchulz.Checker

/-! ### Sums and products that the kernel reduces twice as fast as `Int`'s own -/

namespace NewtonSchulz.Checker

noncomputable def isub (m n : Nat) : Int :=
  (n.ble m).rec (.negSucc (n.sub m.succ)) (.ofNat (m.sub n))

noncomputable def iadd (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.add n)) fun n => isub m n.succ)
  (fun m => b.rec (fun n => isub n m.succ) fun n => .negSucc (m.add n).succ)

noncomputable def imul (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.mul n)) fun n => isub .zero (m.mul n.succ))
  (fun m => b.rec (fun n => isub .zero (m.succ.mul n)) fun n => .ofNat (m.succ.mul n.succ))

theorem isub_eq (m n : Nat) : isub m n = Int.subNatNat m n := by
  unfold isub
  cases h : n.ble m
  · exact (Int.subNatNat_of_lt
      (Nat.lt_of_not_le (Nat.not_le_of_not_ble_eq_true (by simp [h])))).symm
  · exact (Int.subNatNat_of_le (Nat.le_of_ble_eq_true h)).symm

theorem iadd_eq (a b : Int) : iadd a b = a + b := by
  cases a <;> cases b <;> first | exact isub_eq .. | rfl

theorem imul_eq (a b : Int) : imul a b = a * b := by
  have negate (n : Nat) : isub .zero n = Int.negOfNat n := by rw [isub_eq]; cases n <;> rfl
  cases a <;> cases b <;> first | exact negate _ | rfl

end NewtonSchulz.Checker

/-! ### Polynomials: lists of integers, the constant term first -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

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

attribute [irreducible] Row.top

end NewtonSchulz.Checker

/-! ### Bernstein's bound on a cell

Every `x` from `a / a'` to `b / b'` is `(a u + b v) / (a' u + b' v)` for some `u, v ≥ 0`. Horner's
rule then writes `p x` as `Q / W` for two forms in `u` and `v`, kept as one list of pairs of
coefficients. A linear inequality that holds of every pair holds of `Q` and `W`. -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

noncomputable def horner (a a' b b' c q₀ w₀ : Int) :
    List (Int × Int) → List (Int × Int)
  | [] => let w' := imul b' w₀; [(iadd (imul b q₀) (imul c w'), w')]
  | (q, w) :: rest =>
    let w' := iadd (imul a' w) (imul b' w₀)
    (iadd (iadd (imul a q) (imul b q₀)) (imul c w'), w') :: horner a a' b b' c q w rest

noncomputable def bernstein (a b : Num) : List Int → List (Int × Int)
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

noncomputable def above (α β : Int) (l : List (Int × Int)) : Bool :=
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

end NewtonSchulz.Checker

/-! ### Links: one step maps an interval into the next -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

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
noncomputable def Square.shows (s : Square) (α β unit : Int) (p : List Int) (I : Interval)
    (cuts : List Num) :=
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

noncomputable def Link.shows (l : Link) (r : Row) (I : Interval) : Bool :=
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

attribute [irreducible] Link.shows

end NewtonSchulz.Checker

/-! ### Walks: finitely many facts, one a step, hold of all steps if they end in a loop -/

namespace NewtonSchulz.Checker

/-- Step `k` applies row `index k`. After `length` steps a walk goes back `period` places. -/
structure Plan where
  index : Nat → Nat
  length : Nat
  period : Nat

def Plan.entry (p : Plan) : Nat := p.length - p.period

abbrev Plan.Loops (p : Plan) : Prop := 0 < p.period ∧ p.period ≤ p.length

def Plan.Repeats (p : Plan) : Prop := ∀ k, p.entry ≤ k → p.index (k + p.period) = p.index k

/-- The place of a walk after `k` steps. -/
def Plan.place (p : Plan) (k : Nat) : Nat :=
  if k ≤ p.length then k else p.entry + ((k - p.entry - 1) % p.period + 1)

/-- All its places from step `n` on. -/
def Plan.later (p : Plan) (n : Nat) : List Nat :=
  List.range' (min (p.entry + 1) n) (p.length + 1 - min (p.entry + 1) n)

/-- `P i k` says that the fact of place `i` holds after `k` steps. -/
structure Walk (p : Plan) (P : Nat → Nat → Prop) : Prop where
  repeats : p.Repeats
  start : P 0 0
  step : ∀ i < p.length, ∀ k, (k = i ∨ 0 < p.period) → p.index k = p.index i →
    P i k → P (i + 1) (k + 1)
  closes : ∀ k, P p.length k → P p.entry k

namespace Walk
variable {p : Plan} {P : Nat → Nat → Prop}

theorem reaches (w : Walk p P) : ∀ k ≤ p.length, P k k
  | 0, _ => w.start
  | k + 1, h => w.step k h k (.inl rfl) rfl (w.reaches k (Nat.le_of_succ_le h))

theorem returns (w : Walk p P) (loop : p.Loops) (n i : Nat) (hi : i ≤ p.period) :
    P (p.entry + i) (p.entry + i + p.period * n) := by
  have total : p.entry + p.period = p.length := Nat.sub_add_cancel loop.2
  have row (i n : Nat) : p.index (p.entry + i + p.period * n) = p.index (p.entry + i) := by
    induction n with
    | zero => rfl
    | succ n ih => rw [Nat.mul_succ, ← Nat.add_assoc, w.repeats _ (by omega), ih]
  have lap (n : Nat) (start : P p.entry (p.entry + p.period * n)) (i : Nat) (hi : i ≤ p.period) :
      P (p.entry + i) (p.entry + i + p.period * n) := by
    induction i with
    | zero => exact start
    | succ i ih =>
      rw [← Nat.add_assoc, Nat.add_right_comm _ 1]
      exact w.step _ (by omega) _ (.inr loop.1) (row i n) (ih (Nat.le_of_succ_le hi))
  have laps (n : Nat) : P p.entry (p.entry + p.period * n) := by
    induction n with
    | zero => exact w.reaches _ (Nat.sub_le ..)
    | succ n ih =>
      rw [Nat.mul_succ, ← Nat.add_assoc, Nat.add_right_comm]
      exact w.closes _ (total ▸ lap n ih _ (Nat.le_refl _))
  exact lap n (laps n) i hi

theorem after (w : Walk p P) (k : Nat) (h : k ≤ p.length ∨ p.Loops) : P (p.place k) k := by
  unfold Plan.place
  split
  · exact w.reaches k ‹_›
  · have loop := h.resolve_left ‹_›
    have total : p.entry + p.period = p.length := Nat.sub_add_cancel loop.2
    have late := w.returns loop ((k - p.entry - 1) / p.period) _
      (Nat.mod_lt (k - p.entry - 1) loop.1)
    have := Nat.mod_add_div (k - p.entry - 1) p.period
    exact cast (congrArg _ (by omega)) late

theorem onward (w : Walk p P) (n : Nat) {test : Nat → Bool} (h : (p.later n).all test) (k : Nat)
    (hk : n ≤ k) (known : k ≤ p.length ∨ p.Loops) : ∃ i, P i k ∧ test i := by
  refine ⟨_, w.after k known, List.all_eq_true.mp h _ (List.mem_range'_1.mpr ?_)⟩
  unfold Plan.place
  split
  · omega
  · have loop := known.resolve_left ‹_›
    have total : p.entry + p.period = p.length := Nat.sub_add_cancel loop.2
    have := Nat.mod_lt (k - p.entry - 1) loop.1
    omega

end Walk

/-- `Out k` holds whenever a walk's place after `k` steps passes the test. -/
def Exits (p : Plan) (test : Nat → Bool) (Out : Nat → Prop) : Prop :=
  ∃ P, Walk p P ∧ ∀ i k, P i k → test i → Out k

namespace Exits
variable {p : Plan} {test : Nat → Bool} {Out : Nat → Prop}

theorem after (e : Exits p test Out) (n : Nat) (h : (n ≤ p.length ∨ p.Loops) ∧ test (p.place n)) :
    Out n :=
  have ⟨_, w, out⟩ := e
  out _ _ (w.after n h.1) h.2

theorem every (e : Exits p test Out) (h : (p.later 1).all test) (n : Nat) (first : 1 ≤ n)
    (known : n ≤ p.length ∨ p.Loops) : Out n :=
  have ⟨_, w, out⟩ := e
  have ⟨i, reached, passes⟩ := w.onward 1 h n first known
  out i n reached passes

theorem beyond (e : Exits p test Out) (last : Nat)
    (h : p.period ≤ p.length ∧ (p.later last).any test) (n : Nat)
    (known : n ≤ last ∨ p.length < last) : ∃ k, n ≤ k ∧ Out k := by
  have ⟨_, w, out⟩ := e
  have ⟨i, range, passes⟩ := List.any_eq_true.mp h.2
  have range := List.mem_range'_1.mp range
  have total : p.entry + p.period = p.length := Nat.sub_add_cancel h.1
  by_cases late : n ≤ i
  · exact ⟨i, late, out i i (w.reaches i (by omega)) passes⟩
  · have loop : p.Loops := ⟨by omega, h.1⟩
    have again := w.returns loop n (i - p.entry) (by omega)
    rw [Nat.add_sub_cancel' (by omega)] at again
    exact ⟨_, Nat.le_add_left_of_le (Nat.le_mul_of_pos_left n loop.1), out _ _ again passes⟩

end Exits

/-- The first `m` tests pass. The kernel runs them in batches, to bound its memory. -/
def Passes (test : Nat → Bool) (m : Nat) : Prop := ∀ k < m, test k

theorem Passes.zero {test : Nat → Bool} : Passes test 0 := nofun

theorem Passes.more {test : Nat → Bool} {m : Nat} (h : Passes test m) (n : Nat)
    (new : (List.range' m (n - m)).all test) : Passes test n := fun k hk =>
  if old : k < m then h k old else List.all_eq_true.mp new k (List.mem_range'_1.mpr (by omega))

/-- A long list in pages of `size`, to be looked up quickly. -/
structure Pages (α : Type) where
  size : Nat
  pages : List (List α)

def Pages.get {α : Type} (p : Pages α) (k : Nat) (default : α) : α :=
  (p.pages.getD (k / p.size) []).getD (k % p.size) default

end NewtonSchulz.Checker

/-! ### Chains: an orbit stays in a sequence of intervals -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def rowAt (rows : List Row) (i : Nat) : Row := rows.getD i (.term 1 1)

theorem rowAt_value (rows : List Row) (i : Nat) (x : K) :
    (rows.map Row.value).getD i id x = (rowAt rows i).value x := by
  rw [rowAt, List.getD_eq_getElem?_getD, List.getD_eq_getElem?_getD, List.getElem?_map]
  cases rows[i]?
  · exact (Semiring.one_mul _).symm
  · rfl

/-- `x` is an orbit in exact arithmetic. -/
def Exact (rows : List Row) (index : Nat → Nat) (x : Nat → K) : Prop :=
  ∀ k, x (k + 1) = (rowAt rows (index k)).value (x k)

theorem exact {rows : List Row} {index : Nat → Nat} {x : Nat → K} (table : List (K → K))
    (same : table = rows.map Row.value) (step : ∀ k, x (k + 1) = table.getD (index k) id (x k)) :
    Exact rows index x := fun k => by rw [step, same, rowAt_value]

/-- `widen k` takes the image of step `k` to the next interval, to make room for its error. -/
structure Chain where
  rows : List Row
  plan : Plan
  start : Interval
  links : Pages Link
  widen : Nat → Interval → Interval

namespace Chain
variable {c : Chain} {x : Nat → K}

def row (c : Chain) (k : Nat) : Row := rowAt c.rows (c.plan.index k)

def link (c : Chain) (k : Nat) : Link := c.links.get k ⟨[], c.start, none⟩

def interval (c : Chain) : Nat → Interval
  | 0 => c.start
  | k + 1 => c.widen k (c.link k).image

noncomputable def test (c : Chain) (k : Nat) : Bool := (c.link k).shows (c.row k) (c.interval k)

structure Valid (c : Chain) : Prop where
  links : Passes c.test c.plan.length
  repeats : c.plan.Repeats
  steady : 0 < c.plan.period → ∀ k l, c.widen k = c.widen l
  closes : (c.interval c.plan.length).Inside (c.interval c.plan.entry)

/-- The first `n` steps of `x` make no more error than the chain has room for. -/
def Allows (c : Chain) (x : Nat → K) (n : Nat) : Prop :=
  ∀ k < n, ∀ I : Interval, I.Has ((c.row k).value (x k)) → (c.widen k I).Has (x (k + 1))

theorem Valid.walk (v : c.Valid) (start : c.start.Has (x 0)) :
    Walk c.plan fun i k => c.Allows x k → (c.interval i).Has (x k) where
  repeats := v.repeats
  start _ := start
  closes _ h allows := (h allows).inside v.closes
  step i hi k alike same h allows := by
    have widen : c.widen i = c.widen k := alike.elim (· ▸ rfl) (v.steady · i k)
    rw [interval, widen]
    refine allows k k.lt_succ_self _ ?_
    rw [row, same]
    exact Link.sound (v.links i hi) (h fun l hl => allows l (Nat.lt_succ_of_lt hl))

theorem Valid.after (v : c.Valid) (start : c.start.Has (x 0)) (n : Nat) (allows : c.Allows x n)
    (h : n ≤ c.plan.length ∨ c.plan.Loops) : (c.interval (c.plan.place n)).Has (x n) :=
  (v.walk start).after n h allows

theorem Valid.onward (v : c.Valid) (start : c.start.Has (x 0)) (band : Interval) (n : Nat)
    (h : c.plan.Loops ∧ (c.plan.later n).all fun i => (c.interval i).Inside band)
    (k : Nat) (hk : n ≤ k) (allows : c.Allows x k) : band.Has (x k) :=
  have ⟨_, has, inside⟩ := (v.walk start).onward n h.2 k hk (.inr h.1)
  (has allows).inside (of_decide_eq_true inside)

end Chain

theorem Exact.allowed {c : Chain} {x : Nat → K} (o : Exact c.rows c.plan.index x)
    (plain : c.widen = fun _ I => I) (n : Nat) : c.Allows x n := fun k _ I h => by
  rw [plain, o k]; exact h

end NewtonSchulz.Checker

end

/-! ## The certificate -/

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K]
  [Std.LawfulOrderLT K] [Std.IsLinearOrder K] [Lean.Grind.OrderedRing K]
attribute [local instance] decimals
open Checker
set_option linter.unusedSectionVars false
set_option Elab.async false -- one batch at a time, to bound the kernel's memory

noncomputable def rows : List Row := [
  Row.term 3.4445 1 |>.sub 4.775 3 |>.add 2.0315 5]

theorem starts (σ : K) : iterate σ 0 = σ := rfl

theorem follows (σ : K) (k : Nat) :
    iterate σ (k + 1) = step (iterate σ k) := rfl

theorem orbit (σ : K) : Exact rows (fun _ => 0) (iterate σ) :=
  exact [step] rfl (follows σ)

-- If the statement is edited to another step, fail at once instead of unfolding.
attribute [local irreducible] iterate

def band : Interval := ⟨0.68, 1.32⟩

noncomputable def chainLinksPage0 : List Link := [
  ⟨[0.5545287908544945], ⟨0.006888961800065008, 1.202368605163214⟩, none⟩,
  ⟨[0.5545287908544945, 1.050136079121015], ⟨0.02372746783753076, 1.202368605163214⟩, none⟩,
  ⟨[0.5545287908544945, 1.050136079121015], ⟨0.08166549192334015, 1.202368605163214⟩, none⟩,
  ⟨[0.5545287908544945, 1.050136079121015], ⟨0.2787034729310236, 1.202368605163214⟩, none⟩,
  ⟨[0.5545287908544945, 1.050136079121015], ⟨0.6818314621771623, 1.202368605163214⟩, none⟩]

noncomputable def chainLinks : Pages Link := ⟨16, [chainLinksPage0]⟩

noncomputable def chain : Chain := ⟨rows, ⟨(fun _ => 0), 5, 0⟩, ⟨0.002, 1⟩, chainLinks, fun _ I =>
  I⟩

theorem chainHolds : Passes chain.test 5 := Passes.zero.more _ (by decide +kernel)

theorem chainValid : chain.Valid :=
  ⟨chainHolds, (fun _ _ => rfl),
    fun h => absurd h (Nat.lt_irrefl 0), (by decide +kernel)⟩

/-! ## The theorem -/

public theorem claim_holds : Claim K := fun σ lo hi =>
  (chainValid.after ((starts σ).symm ▸ ⟨lo, hi⟩) 5
    (Exact.allowed (c := chain) (orbit σ) rfl _) (by decide +kernel)).inside
    (J := band) (by decide +kernel)

public theorem claim_holds_for [own : OfScientific K] [Lean.Grind.LawfulOfScientific K]
    (f : K → K) (same : ∀ t, f t = 3.4445*t - 4.775*t^3 + 2.0315*t^5)
    (path : K → Nat → K) (first : ∀ σ, path σ 0 = σ)
    (next : ∀ σ, ∀ k, path σ (k + 1) = f (path σ k)) :
    ∀ σ : K, 0.002 ≤ σ → σ ≤ 1 →
      0.68 ≤ path σ 5 ∧ path σ 5 ≤ 1.32 := by
  obtain rfl := decimals_eq (K := K)
  have same : ∀ t, f t = step t := same
  obtain rfl : path = iterate := funext fun σ => funext fun n =>
    (same_orbit _ ((starts σ).trans (first σ).symm) (follows σ) n fun k _ => by
      simp +contextual (disch := omega) only [next, same]).symm
  exact claim_holds (K := K)

#print axioms claim_holds

end NewtonSchulz
