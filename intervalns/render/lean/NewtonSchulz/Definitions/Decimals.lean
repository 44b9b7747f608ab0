module
@[expose] public section

namespace NewtonSchulz
variable {K : Type _} [Lean.Grind.Field K]

/-- Decimals are exact: `0.25` is `25 / 10^2`. -/
local instance decimals : OfScientific K where
  ofScientific m negative e := if negative then OfNat.ofNat m / 10^e else OfNat.ofNat m * 10^e

end NewtonSchulz
