module
public import NewtonSchulz.Checker.Polynomials
public import NewtonSchulz.Checker.Sizes
@[expose] public section

/-! ### Polynomials have a bounded slope on bounded sets -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def Tame (f : K → K) : Prop := ∀ B : K, ∃ M, ∀ x y, size x ≤ B → size y ≤ B →
  size (f x) ≤ M ∧ size (f x - f y) ≤ M * size (x - y)

namespace Tame
variable {f g : K → K}

theorem const (c : K) : Tame fun _ => c := fun _ => ⟨size c, fun x y _ _ => ⟨le_refl _, by
  have := OrderedRing.mul_nonneg (size_nonneg c) (size_nonneg (x - y))
  exact size_le.mpr (by grind only)⟩⟩

theorem id : Tame fun x : K => x := fun B => ⟨size B + 1, fun x y hx _ => by
  have := OrderedRing.mul_nonneg (size_nonneg B) (size_nonneg (x - y))
  have := size_cases B
  grind only⟩

theorem add (hf : Tame f) (hg : Tame g) : Tame fun x => f x + g x := fun B =>
  have ⟨M, hf⟩ := hf B
  have ⟨N, hg⟩ := hg B
  ⟨M + N, fun x y hx hy => by
    have split : f x + g x - (f y + g y) = f x - f y + (g x - g y) := by grobner
    rw [split, Semiring.right_distrib]
    exact ⟨le_trans (size_add ..) (OrderedAdd.add_le_add (hf x y hx hy).1 (hg x y hx hy).1),
      le_trans (size_add ..) (OrderedAdd.add_le_add (hf x y hx hy).2 (hg x y hx hy).2)⟩⟩

theorem mul (hf : Tame f) (hg : Tame g) : Tame fun x => f x * g x := fun B =>
  have ⟨M, hf⟩ := hf B
  have ⟨N, hg⟩ := hg B
  ⟨M * N + M * N, fun x y hx hy => by
    have split : f x * g x - f y * g y = f x * (g x - g y) + (f x - f y) * g y := by grobner
    have value := size_mul_le (hf x y hx hy).1 (hg x y hx hy).1
    have slope := le_trans (size_add ..) (OrderedAdd.add_le_add
      (size_mul_le (hf x y hx hy).1 (hg x y hx hy).2)
      (size_mul_le (hf x y hx hy).2 (hg y x hy hx).1))
    have pos := size_nonneg (f x * g x)
    rw [split]
    clear hf hg split
    exact ⟨by grind only, le_trans slope (le_of_eq (by grobner))⟩⟩

theorem comp (hf : Tame f) (hg : Tame g) : Tame fun x => f (g x) := fun B =>
  have ⟨N, hg⟩ := hg B
  have ⟨M, hf⟩ := hf N
  ⟨M + M * N, fun x y hx hy => by
    have ⟨bound, inner⟩ := hg x y hx hy
    have ⟨value, outer⟩ := hf _ _ bound (hg y x hy hx).1
    have pos := le_trans (size_nonneg _) value
    have := OrderedRing.mul_le_mul_of_nonneg_left inner pos
    have := OrderedRing.mul_nonneg pos (le_trans (size_nonneg _) bound)
    have := OrderedRing.mul_nonneg pos (size_nonneg (x - y))
    clear hf hg; grind only⟩

theorem abs : Tame (size : K → K) := fun B =>
  have ⟨M, h⟩ := id B
  ⟨M, fun x y hx hy => by
    have own (z : K) := size_le.mp (le_refl (size z))
    refine ⟨le_trans (size_le.mpr ?_) (h x y hx hy).1,
      le_trans (size_le.mpr ?_) (h x y hx hy).2⟩ <;>
      have := own (x - y) <;> have := size_cases x <;> have := size_cases y <;> clear h own <;>
      grind only⟩

theorem row (r : Row) : Tame (r.value : K → K) := by
  have list (p : List Int) : Tame fun x : K => eval x p := by
    induction p with
    | nil => exact const 0
    | cons c p ih => exact (const _).add (id.mul ih)
  have same : (r.value : K → K) = fun x => eval x r.top * (r.bottom : K)⁻¹ := funext fun x => by
    rw [r.top_eq, Semiring.mul_assoc,
      Field.mul_inv_cancel (Preorder.ne_of_gt (cast_pos r.bottom_pos)), Semiring.mul_one]
  exact same ▸ (list _).mul (const _)

theorem uniform (h : Tame f) (B ε : K) (pos : 0 < ε) : ∃ δ, 0 < δ ∧ ∀ x y,
    size x ≤ B → size y ≤ B → size (x - y) ≤ δ → size (f x - f y) ≤ ε := by
  have ⟨M, h⟩ := h B
  have big : 0 < size M + 1 := by have := size_nonneg M; clear h; grind only
  refine ⟨ε * (size M + 1)⁻¹, OrderedRing.mul_pos pos (Field.IsOrdered.inv_pos_iff.mpr big),
    fun x y hx hy near => le_trans (h x y hx hy).2 ?_⟩
  have near := (Field.IsOrdered.le_mul_inv_iff_mul_le _ _ big).mp near
  refine le_trans (CommSemiring.mul_comm M _ ▸ ?_) near
  exact OrderedRing.mul_le_mul_of_nonneg_left (by have := size_cases M; clear h near; grind only)
    (size_nonneg _)

theorem near (h : Tame f) (a ε : K) (pos : 0 < ε) :
    ∃ δ, 0 < δ ∧ ∀ x, size (x - a) ≤ δ → size (f x - f a) ≤ ε := by
  have ⟨δ, pos, h⟩ := h.uniform (size a + 1) ε pos
  have ⟨d, pos, one, small⟩ := below_both OrderedRing.zero_lt_one pos
  refine ⟨d, pos, fun x near => h x a ?_ ?_ (le_trans near small)⟩ <;> clear h
  · have := size_le.mp near
    have := size_le.mp (le_refl (size a))
    exact size_le.mpr (by grind only)
  · grind only

end Tame

end NewtonSchulz.Checker
