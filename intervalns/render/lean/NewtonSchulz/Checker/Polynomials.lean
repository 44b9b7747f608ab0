module
public import NewtonSchulz.Checker.Numbers
@[expose] public section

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
