module
public import NewtonSchulz.Checker.Links
@[expose] public section

/-! ### The slope of a chord from a fixed point -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

/-- `p x - a = q x * (x - a)`. -/
def Row.hasSlope (p q : Row) (a : Nat) : Bool :=
  zero (Checker.add (scale q.bottom (Checker.add p.top [-(a * p.bottom)]))
    (scale (-p.bottom) (mul [-a, 1] q.top)))

theorem Row.slope_eq {p q : Row} {a : Nat} (h : p.hasSlope q a) (x : K) :
    p.value x - OfNat.ofNat a = q.value x * (x - OfNat.ofNat a) := by
  have identity := eval_zero x h
  simp only [eval_add, eval_scale, eval_mul, eval, Row.top_eq, Ring.intCast_neg, Ring.intCast_mul,
    Ring.intCast_one, Ring.intCast_natCast] at identity
  rw [Semiring.ofNat_eq_natCast a]
  generalize (a : K) = a at *
  have pos := OrderedRing.mul_pos (cast_pos (K := K) p.bottom_pos) (cast_pos q.bottom_pos)
  refine le_antisymm (le_of_scaled pos (le_refl 0) ?_) (le_of_scaled pos (le_refl 0) ?_) <;>
    clear h pos <;> grobner

/-- Hints that bound that slope. -/
structure Slope where
  row : Row
  link : Link

noncomputable def Slope.shows (s : Slope) (p : Row) (a : Nat) (I : Interval) : Bool :=
  p.hasSlope s.row a && s.link.shows s.row I

theorem Slope.sound {s : Slope} {p : Row} {a : Nat} {I : Interval} {x : K} (h : s.shows p a I)
    (hx : I.Has x) :
    ∃ c, s.link.image.Has c ∧ p.value x - OfNat.ofNat a = c * (x - OfNat.ofNat a) :=
  have h := Bool.and_eq_true_iff.mp h
  ⟨_, Link.sound h.2 hx, Row.slope_eq h.1 x⟩

attribute [irreducible] Slope.shows

end NewtonSchulz.Checker
