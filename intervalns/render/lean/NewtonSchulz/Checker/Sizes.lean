module
public import NewtonSchulz.Checker.Numbers
@[expose] public section

/-! ### Absolute values -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

open Classical in
noncomputable def size (x : K) : K := if 0 ≤ x then x else -x

theorem size_cases (x : K) : 0 ≤ x ∧ size x = x ∨ x < 0 ∧ size x = -x := by
  unfold size; split
  · exact .inl ⟨‹_›, rfl⟩
  · exact .inr ⟨LinearOrder.lt_of_not_le ‹_›, rfl⟩

theorem size_nonneg (x : K) : 0 ≤ size x := by have := size_cases x; grind only

theorem size_le {x b : K} : size x ≤ b ↔ -b ≤ x ∧ x ≤ b := by have := size_cases x; grind only

theorem size_neg (x : K) : size (-x) = size x := by
  have := size_cases x; have := size_cases (-x); grind only

theorem size_add (x y : K) : size (x + y) ≤ size x + size y := by
  have hx := size_le.mp (le_refl (size x))
  have hy := size_le.mp (le_refl (size y))
  exact size_le.mpr (by grind only)

theorem size_mul (x y : K) : size (x * y) = size x * size y := by
  have pos := OrderedRing.mul_nonneg (size_nonneg x) (size_nonneg y)
  have unique {a z : K} (h : 0 ≤ a) (e : a = z ∨ a = -z) : size z = a := by
    clear pos; have := size_cases z; grind only
  refine unique pos ?_
  rcases size_cases x with ⟨_, hx⟩ | ⟨_, hx⟩ <;> rcases size_cases y with ⟨_, hy⟩ | ⟨_, hy⟩ <;>
    simp only [hx, hy, Ring.neg_mul, Ring.mul_neg, AddCommGroup.neg_neg, true_or, or_true]

def Num.max (a b : Num) : Num := if 0 < a.gap b then b else a

theorem Num.max_cases (a b : Num) : ((a.max b).value : K) = a.value ∨
    ((a.max b).value : K) = b.value := by
  unfold max; split
  · exact .inr rfl
  · exact .inl rfl

theorem Num.le_max (a b : Num) : (a.value : K) ≤ (a.max b).value ∧
    (b.value : K) ≤ (a.max b).value := by
  unfold max; split
  · exact ⟨le_of_lt (Num.lt ‹_›), le_refl _⟩
  · have := Num.gap_swap a b
    exact ⟨le_refl _, Num.le (by omega)⟩

theorem below_both {a b : K} (ha : 0 < a) (hb : 0 < b) : ∃ c, 0 < c ∧ c ≤ a ∧ c ≤ b :=
  (le_total (a := a) (b := b)).elim (⟨a, ha, le_refl _, ·⟩) (⟨b, hb, ·, le_refl _⟩)

theorem smaller {a : K} (h : 0 < a) : ∃ b, 0 < b ∧ b < a := ⟨a / 2, by grind only⟩

theorem mul_le_mul {a b c d : K} (ha : 0 ≤ a) (hc : 0 ≤ c) (hab : a ≤ b) (hcd : c ≤ d) :
    a * c ≤ b * d :=
  le_trans (OrderedRing.mul_le_mul_of_nonneg_right hab hc)
    (OrderedRing.mul_le_mul_of_nonneg_left hcd (le_trans ha hab))

theorem size_mul_le {x y a b : K} (hx : size x ≤ a) (hy : size y ≤ b) : size (x * y) ≤ a * b :=
  size_mul x y ▸ mul_le_mul (size_nonneg x) (size_nonneg y) hx hy

end NewtonSchulz.Checker
