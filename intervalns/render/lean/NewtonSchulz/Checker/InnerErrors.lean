module
public import NewtonSchulz.Checker.Errors
public import NewtonSchulz.Checker.InnerChains
@[expose] public section

/-! ### Inner chains under a budget of error -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

theorem within_iff {e t y : K} : Within e t y ↔ 0 ≤ y ∧ size t - e ≤ y ∧ y ≤ size t + e :=
  ⟨fun ⟨_, s, _⟩ => by have := size_cases t; grind only,
    fun h => ⟨h.1, size t, size_nonneg _, (size_cases t).imp (·.2) (·.2), h.2⟩⟩

theorem Near.within {S : K → Prop} {e s y : K} (near : Near (Image size S) s) (pos : 0 ≤ e)
    (h : 0 ≤ y ∧ s - e ≤ y ∧ y ≤ s + e) : Near (After (Within e) S) y := fun ε small => by
  obtain ⟨_, ⟨t, ht, rfl⟩, close⟩ := near ε small
  have := size_le.mp close
  have := size_nonneg t
  by_cases 0 ≤ y + size t - s
  · exact ⟨y + size t - s, ⟨t, ht, within_iff.mpr (by grind only)⟩, size_le.mpr (by grind only)⟩
  · exact ⟨0, ⟨t, ht, within_iff.mpr (by grind only)⟩, size_le.mpr (by grind only)⟩

theorem Room.budget (archimedean : IsArchimedean K) {budget : Num} (pos : (0 : K) ≤ budget.value) :
    Room (Within (budget.value : K)) (Interval.within budget) where
  exact {_ t} near := ⟨size t, (near.image .abs).within pos (by have := size_nonneg t; grind only),
    (size_cases t).imp (·.2) (·.2)⟩
  gapless h := fun a b x y order ⟨s, hs, hx⟩ ⟨t, ht, hy⟩ low high => by
    generalize (budget.value : K) = e at *
    have hx := within_iff.mp hx
    have hy := within_iff.mp hy
    obtain ⟨_, ⟨u, hu, rfl⟩, _, _⟩ := h.image archimedean .abs (a - e) (b + e) _ _ (by grind only)
      ⟨s, hs, rfl⟩ ⟨t, ht, rfl⟩ (by grind only) (by grind only)
    have := size_nonneg u
    obtain ⟨z, ⟨_, _⟩, inside⟩ :
        ∃ z, (0 ≤ z ∧ size u - e ≤ z ∧ z ≤ size u + e) ∧ a < z ∧ z < b := by
      by_cases a < size u - e ∧ 0 ≤ size u - e
      · exact ⟨size u - e, by grind only⟩
      by_cases size u + e < b
      · exact ⟨size u + e, by grind only⟩
      by_cases a < 0
      · exact ⟨0, by grind only⟩
      exact ⟨(a + b) / 2, by grind only⟩
    exact ⟨z, ⟨u, hu, within_iff.mpr ⟨‹_›, ‹_›⟩⟩, inside⟩
  spans {S I} gapless spans := by
    have ⟨inner, zero⟩ := Num.le_max (K := K) (I.lo.max I.hi.neg) 0
    have ⟨left, right⟩ := Num.le_max (K := K) I.lo I.hi.neg
    have ⟨⟨x, hx, low⟩, y, hy, high⟩ : I.sizes.Spanned (Image size S) := spans.sizes gapless
      ⟨le_trans left inner, le_trans right inner, zero⟩
      ((Num.max_cases I.lo.neg I.hi).imp le_of_eq (.inl ∘ le_of_eq))
    have sign {z : K} (h : Near (Image size S) z) : 0 ≤ z := LinearOrder.le_of_not_lt fun less => by
      obtain ⟨_, ⟨t, _, rfl⟩, less⟩ := h.below less
      exact Preorder.not_ge_of_lt less (size_nonneg t)
    have := sign hx
    have := sign hy
    have ⟨least, zero⟩ := Num.le_max (K := K) (I.sizes.lo.plus budget.neg) 0
    clear sign inner left right spans
    refine ⟨?_, y + budget.value, hy.within pos (by grind only), OrderedAdd.add_le_left high _⟩
    by_cases 0 ≤ x + -budget.value
    · exact ⟨x + -budget.value, hx.within pos (by grind only),
        le_trans (OrderedAdd.add_le_left low _) least⟩
    · exact ⟨0, hx.within pos (by grind only), zero⟩

theorem Chain.Leaves.budgeted {c : Chain} {budgets : List Num} {which : Nat → Nat} {band : Interval}
    {n : Nat} (h : c.Leaves (fun k => Within ((budgets.getD (which k) 0).value : K)) band n) :
    ∃ x : Nat → K, Budgeted (c.rows.map Row.value) (budgets.map Num.value) c.plan.index which x n ∧
      c.start.lo.value ≤ x 0 ∧ x 0 ≤ c.start.hi.value ∧ band.Misses (x n) :=
  have ⟨x, has, steps, out⟩ := h
  ⟨x, fun k hk => by rw [getD_value, rowAt_value]; exact steps k hk, has.1, has.2, out⟩

end NewtonSchulz.Checker
