module
public import NewtonSchulz.Definitions.Archimedean
public import NewtonSchulz.Checker.Numbers
@[expose] public section

/-! ### What grows by a fixed amount passes every bound -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

theorem unbounded (archimedean : IsArchimedean K) {u : Nat → K} {δ : K} (pos : 0 < δ)
    (grows : ∀ k, u k + δ ≤ u (k + 1)) (B : K) : ∃ k, B < u k := by
  have ⟨n, far⟩ := archimedean ((B - u 0) * δ⁻¹)
  have far := (Field.IsOrdered.mul_inv_lt_iff_lt_mul _ _ pos).mp far
  have sum (k : Nat) : u 0 + k * δ ≤ u k := by
    induction k with
    | zero => rw [Semiring.natCast_zero, Semiring.zero_mul, Semiring.add_zero]; exact le_refl _
    | succ k ih =>
      rw [Semiring.natCast_succ, Semiring.right_distrib, Semiring.one_mul, ← Semiring.add_assoc]
      exact le_trans (OrderedAdd.add_le_left ih _) (grows k)
  have sum := sum n
  generalize (n : K) * δ = gain at *
  exact ⟨n, by clear grows; grind only⟩

end NewtonSchulz.Checker
