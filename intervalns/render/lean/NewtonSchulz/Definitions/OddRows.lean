module
@[expose] public section

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K]

/-- The row `[a, b, c]` takes `t` to `a*t + b*t^3 + c*t^5`, and so on for other lengths. -/
def applyRow : List K → K → K
  | [], _ => 0
  | c :: rest, t => c*t + t^2 * applyRow rest t

/-- Applies the rows one after another. -/
def applyRows : List (List K) → K → K
  | [], t => t
  | row :: rest, t => applyRows rest (applyRow row t)

end NewtonSchulz
