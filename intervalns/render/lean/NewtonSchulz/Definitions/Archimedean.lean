module
@[expose] public section

namespace NewtonSchulz
attribute [local instance] Lean.Grind.Semiring.natCast

/-- Every number is below a whole number, as in `ℚ` and `ℝ`. -/
def IsArchimedean (K : Type _) [Lean.Grind.Field K] [LT K] : Prop := ∀ x : K, ∃ n : Nat, x < n

end NewtonSchulz
