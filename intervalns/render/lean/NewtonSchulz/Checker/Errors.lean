module
public import NewtonSchulz.Definitions.StepError
public import NewtonSchulz.Checker.Chains
public import NewtonSchulz.Checker.Sizes
@[expose] public section

/-! ### Steps with an error -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def Interval.sizes (I : Interval) : Interval := ⟨(I.lo.max I.hi.neg).max 0, I.lo.neg.max I.hi⟩

theorem Interval.Has.sizes {I : Interval} {x : K} (h : I.Has x) : I.sizes.Has (size x) := by
  have ⟨lo, hi⟩ := h
  have ⟨least, most⟩ := size_le.mp (le_refl (size x))
  have ⟨left, right⟩ := Num.le_max (K := K) I.lo.neg I.hi
  refine ⟨?_, size_le.mpr ⟨le_trans (OrderedAdd.neg_le_iff.mp left) lo, le_trans hi right⟩⟩
  rcases Num.max_cases (K := K) (I.lo.max I.hi.neg) 0 with h | h <;> rw [Interval.sizes, h]
  · rcases Num.max_cases (K := K) I.lo I.hi.neg with h | h <;> rw [h]
    · exact le_trans lo most
    · exact OrderedAdd.neg_le_iff.mp (le_trans least hi)
  · exact size_nonneg x

/-- Where a step can land, if its exact value is in `I`. -/
def Interval.within (budget : Num) (I : Interval) : Interval :=
  ⟨(I.sizes.lo.plus budget.neg).max 0, I.sizes.hi.plus budget⟩

theorem Interval.Has.within {I : Interval} {budget : Num} {exact next : K} (h : I.Has exact)
    (near : Within budget.value exact next) : (I.within budget).Has next := by
  have ⟨lo, hi⟩ := h.sizes
  have ⟨pos, s, near⟩ := near
  have same : s = size exact := by have := size_cases exact; grind only
  have ⟨_, _, below, above⟩ := same ▸ near
  refine ⟨?_, le_trans above (OrderedAdd.add_le_left hi _)⟩
  rcases Num.max_cases (K := K) (I.sizes.lo.plus budget.neg) 0 with h | h <;>
    rw [Interval.within, h]
  · exact le_trans (OrderedAdd.add_le_left lo _) (Ring.sub_eq_add_neg (α := K) .. ▸ below)
  · exact pos

theorem getD_value (l : List Num) (k : Nat) :
    (l.map Num.value).getD k (0 : K) = (l.getD k 0).value := by
  rw [List.getD_eq_getElem?_getD, List.getD_eq_getElem?_getD, List.getElem?_map]
  cases l[k]? <;> rfl

theorem budget_nonneg (budgets : List Num) (h : budgets.all fun b => 0 ≤ Num.gap 0 b) (i : Nat) :
    (0 : K) ≤ (budgets.getD i 0).value := by
  rw [List.getD_eq_getElem?_getD]
  cases found : budgets[i]?
  · exact le_refl _
  · exact Num.le (a := 0) (of_decide_eq_true (List.all_eq_true.mp h _ (List.mem_of_getElem? found)))

/-- Sequences within the budgets, where step `k` has the budget of index `which k`. -/
def Budgeted (table : List (K → K)) (budgets : List K) (index which : Nat → Nat) (x : Nat → K)
    (n : Nat) : Prop :=
  ∀ k < n, Within (budgets.getD (which k) 0) (table.getD (index k) id (x k)) (x (k + 1))

theorem Chain.allows_budgets (c : Chain) (budgets : List Num) (which : Nat → Nat)
    (widen : c.widen = fun k => Interval.within (budgets.getD (which k) 0)) {x : Nat → K} {n : Nat}
    (h : Budgeted (c.rows.map Row.value) (budgets.map Num.value) c.plan.index which x n) :
    c.Allows x n := fun k hk I has => by
  have near := h k hk
  rw [getD_value, rowAt_value] at near
  exact widen ▸ has.within near

/-- Where a step lands with just this error. -/
def Interval.moved (error : Num) (I : Interval) : Interval :=
  Interval.sizes ⟨I.lo.plus error, I.hi.plus error⟩

/-- The orbit from the chain's start with these errors, and none after them. -/
noncomputable def Chain.erring (c : Chain) (errors : List Num) : Nat → K
  | 0 => c.start.lo.value
  | k + 1 => size ((c.row k).value (c.erring errors k) + (errors.getD k 0).value)

theorem Chain.allows_errors (c : Chain) (errors : List Num)
    (widen : c.widen = fun k => Interval.moved (errors.getD k 0)) (n : Nat) :
    c.Allows (c.erring errors : Nat → K) n := fun _ _ _ has =>
  widen ▸ Interval.Has.sizes ⟨OrderedAdd.add_le_left has.1 _, OrderedAdd.add_le_left has.2 _⟩

theorem Chain.erring_late (c : Chain) (errors : List Num) (m : Nat) (h : errors.length ≤ m)
    (k : Nat) (hk : m ≤ k) : c.erring errors (k + 1) = (c.row k).value (c.erring errors k : K) ∨
      c.erring errors (k + 1) = -(c.row k).value (c.erring errors k : K) := by
  rw [erring, List.getD_eq_getElem?_getD, List.getElem?_eq_none (Nat.le_trans h hk)]
  show size (_ + 0) = _ ∨ size (_ + 0) = _
  rw [Semiring.add_zero]
  exact (size_cases _).imp (·.2) (·.2)

theorem Chain.erring_within (c : Chain) (errors budgets : List Num) (which : Nat → Nat)
    (h : (budgets.all fun b => 0 ≤ Num.gap 0 b) ∧ (List.range errors.length).all fun k =>
      let budget := budgets.getD (which k) 0
      Interval.Inside ⟨errors.getD k 0, errors.getD k 0⟩ ⟨budget.neg, budget⟩) (n : Nat) :
    Budgeted (c.rows.map Row.value) (budgets.map Num.value) c.plan.index which
      (c.erring errors : Nat → K) n := fun k _ => by
  rw [getD_value, rowAt_value]
  have near {e b y : K} (h : -b ≤ e ∧ e ≤ b) : Within b y (size (y + e)) :=
    ⟨size_nonneg _, size y, size_nonneg _, (size_cases y).imp (·.2) (·.2), by
      have := size_cases y; have := size_cases (y + e); grind only⟩
  refine near ?_
  by_cases early : k < errors.length
  · exact (Num.point _).inside
      (of_decide_eq_true (List.all_eq_true.mp h.2 k (List.mem_range.mpr early)))
  · have pos := budget_nonneg (K := K) budgets h.1 (which k)
    rw [List.getD_eq_getElem?_getD (l := errors), List.getElem?_eq_none (Nat.le_of_not_lt early)]
    exact ⟨OrderedAdd.neg_le_iff.mp (le_trans (le_of_eq AddCommGroup.neg_zero) pos), pos⟩

end NewtonSchulz.Checker
