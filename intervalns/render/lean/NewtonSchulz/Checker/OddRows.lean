module
public import NewtonSchulz.Definitions.OddRows
public import NewtonSchulz.Checker.Continuity
@[expose] public section

/-! ### Rows whose coefficients are not known -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

theorem Tame.applyRow : ∀ row : List K, Tame (applyRow row)
  | [] => const 0
  | c :: rest => by
    have tame := ((const c).mul id).add ((id.mul id).mul (applyRow rest))
    simp only [← Semiring.pow_two] at tame
    exact tame

theorem applyRow_neg (row : List K) (t : K) : applyRow row (-t) = -applyRow row t := by
  induction row <;> simp only [applyRow, *] <;> grobner

end NewtonSchulz.Checker
