module
public import NewtonSchulz.Checker.Bernstein
@[expose] public section

/-! ### Links: one step maps an interval into the next -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def cells (test : Num → Num → Bool) (hi : Num) : Num → List Num → Bool
  | lo, [] => test lo hi
  | lo, cut :: cuts => test lo cut && cells test hi cut cuts

theorem cells_sound {test : Num → Num → Bool} {hi : Num} {x : K} : ∀ {lo cuts},
    cells test hi lo cuts → Interval.Has ⟨lo, hi⟩ x → ∃ a b, Interval.Has ⟨a, b⟩ x ∧ test a b
  | _, [], h, hx => ⟨_, _, hx, h⟩
  | _, cut :: _, h, hx =>
    have h := Bool.and_eq_true_iff.mp h
    (le_total (a := x) (b := cut.value)).elim
      (fun left => ⟨_, cut, ⟨hx.1, left⟩, h.1⟩) fun right => cells_sound h.2 ⟨right, hx.2⟩

/-- For a bound that is attained: the distance to it is `root² * cofactor / divisor`. -/
structure Square where
  root : List Int
  cofactor : List Int
  divisor : Int

structure Link where
  cuts : List Num
  image : Interval
  squares : Option (Square × Square)

/-- Whether `(α p + β) / unit` is the square's expression, with a cofactor of at least 0. -/
noncomputable def Square.shows (s : Square) (α β unit : Int) (p : List Int) (I : Interval)
    (cuts : List Num) :=
  0 < s.divisor && zero (add (scale s.divisor (add (scale α p) [β]))
    (scale (-unit) (mul s.root (mul s.root s.cofactor)))) &&
  cells (fun a b => above 1 0 (bernstein a b s.cofactor)) I.hi I.lo cuts

theorem Square.sound {s : Square} {α β unit : Int} {p I cuts} {x : K} (hx : I.Has x)
    (pos : 0 < unit) (h : s.shows α β unit p I cuts) : 0 ≤ α * eval x p + β := by
  simp only [shows, Bool.and_eq_true, decide_eq_true_eq] at h
  obtain ⟨a, b, cell, test⟩ := cells_sound h.2 hx
  have identity := eval_zero x h.1.2
  have square :=
    OrderedRing.mul_nonneg (OrderedRing.sq_nonneg (a := eval x s.root)) (above_sound cell test)
  refine le_of_scaled (cast_pos h.1.1) (OrderedRing.mul_nonneg (le_of_lt (cast_pos pos)) square) ?_
  simp only [eval_add, eval_scale, eval_mul, eval, Ring.intCast_neg, Ring.intCast_one,
    Ring.intCast_zero] at identity ⊢
  clear h test pos square; grobner

noncomputable def Link.shows (l : Link) (r : Row) (I : Interval) : Bool :=
  let lo := l.image.lo
  let hi := l.image.hi
  match l.squares with
  | none => cells (fun a b => above lo.bottom (-lo.top * r.bottom) (bernstein a b r.top) &&
      above (-hi.bottom) (hi.top * r.bottom) (bernstein a b r.top)) I.hi I.lo l.cuts
  | some (s, t) => s.shows lo.bottom (-lo.top * r.bottom) (lo.bottom * r.bottom) r.top I l.cuts &&
      t.shows (-hi.bottom) (hi.top * r.bottom) (hi.bottom * r.bottom) r.top I l.cuts

theorem Link.sound {l : Link} {r : Row} {I : Interval} {x : K} (h : l.shows r I) (hx : I.Has x) :
    l.image.Has (r.value x) := by
  have pos (c : Num) := Int.mul_pos c.bottom_pos r.bottom_pos
  suffices h : 0 ≤ l.image.lo.bottom * eval x r.top + (-l.image.lo.top * r.bottom : Int) ∧
      0 ≤ (-l.image.hi.bottom : Int) * eval x r.top + (l.image.hi.top * r.bottom : Int) by
    refine ⟨le_of_scaled (cast_pos (pos l.image.lo)) h.1 ?_,
      le_of_scaled (cast_pos (pos l.image.hi)) h.2 ?_⟩ <;>
    simp only [Row.top_eq, Ring.intCast_mul, Ring.intCast_neg, Num.top_eq] <;>
    clear h pos <;> grobner
  unfold shows at h
  split at h
  · obtain ⟨a, b, cell, test⟩ := cells_sound h hx
    exact (Bool.and_eq_true_iff.mp test).imp (above_sound cell) (above_sound cell)
  · exact (Bool.and_eq_true_iff.mp h).imp (Square.sound hx (pos _)) (Square.sound hx (pos _))

attribute [irreducible] Link.shows

end NewtonSchulz.Checker
