module
public import NewtonSchulz.Checker.Numbers
@[expose] public section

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
