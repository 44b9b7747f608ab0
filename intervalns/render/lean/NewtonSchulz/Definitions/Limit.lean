module
@[expose] public section

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K] [LT K]

def TendsToOne (x : Nat → K) : Prop :=
  ∀ ε : K, 0 < ε → ∃ N : Nat, ∀ k : Nat, N ≤ k → 1 - ε < x k ∧ x k < 1 + ε

end NewtonSchulz
