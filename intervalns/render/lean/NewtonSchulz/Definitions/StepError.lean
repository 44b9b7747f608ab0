module
@[expose] public section

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K] [LE K]

/-- `next` is not negative, and is within `budget` of the absolute value of `exact`. -/
def Within (budget exact next : K) : Prop :=
  0 ≤ next ∧ ∃ size, 0 ≤ size ∧ (size = exact ∨ size = -exact) ∧
    size - budget ≤ next ∧ next ≤ size + budget

end NewtonSchulz
