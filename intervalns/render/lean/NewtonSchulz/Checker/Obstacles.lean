module
public import NewtonSchulz.Definitions.Limit
public import NewtonSchulz.Checker.Chains
public import NewtonSchulz.Checker.Continuity
@[expose] public section

/-! ### Orbits that do not tend to 1 -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

theorem tends_near {x : Nat → K} (h : TendsToOne x) {ε : K} (pos : 0 < ε) :
    ∃ N, ∀ k, N ≤ k → size (x k - 1) ≤ ε :=
  have ⟨N, h⟩ := h ε pos
  ⟨N, fun k hk => size_le.mpr (by have near := h k hk; clear h; grind only)⟩

/-- The distance from 1 of an interval that does not hold it. -/
theorem distance {I : Interval} (h : I.Apart ⟨1, 1⟩) :
    ∃ ε : K, 0 < ε ∧ ∀ t, I.Has t → ε ≤ size (t - 1) := by
  rcases h with h | h <;>
    refine ⟨_, OrderedAdd.sub_pos_iff.mpr (Num.lt h), fun t ⟨lo, hi⟩ => ?_⟩ <;>
    have := size_cases (t - 1) <;> rw [show ((1 : Num).value : K) = 1 from rfl] <;> clear h <;>
    grind only

theorem strays {x : Nat → K} {ε : K} (pos : 0 < ε) (far : ∀ N, ∃ k, N ≤ k ∧ ε ≤ size (x k - 1)) :
    ¬ TendsToOne x := fun tends =>
  have ⟨_, pos, less⟩ := smaller pos
  have ⟨N, near⟩ := tends_near tends pos
  have ⟨k, hk, far⟩ := far N
  Preorder.not_ge_of_lt less (le_trans far (near k hk))

theorem strays_of_escape {x : Nat → K} {m : Nat}
    (h : ∀ n, m ≤ n → Interval.Misses ⟨0.5, 1.5⟩ (x n)) : ¬ TendsToOne x := fun tends => by
  have below : ((0.5 : Num).value : K) < 1 := Num.lt (b := 1) (by decide +kernel)
  have above : 1 < ((1.5 : Num).value : K) := Num.lt (a := 1) (by decide +kernel)
  have ⟨ε, pos, left, right⟩ :=
    below_both (OrderedAdd.sub_pos_iff.mpr below) (OrderedAdd.sub_pos_iff.mpr above)
  have ⟨N, near⟩ := tends ε pos
  have near := near (m + N) (Nat.le_add_left ..)
  refine (h _ (Nat.le_add_right m N)).not_has ⟨?_, ?_⟩ <;> dsimp only <;> clear h <;> grind only

theorem Chain.Valid.trapped {c : Chain} {x : Nat → K} (v : c.Valid)
    (plain : c.widen = fun _ I => I) (o : Exact c.rows c.plan.index x) (start : c.start.Has (x 0))
    (h : c.plan.Loops ∧ (c.interval c.plan.entry).Apart ⟨1, 1⟩) : ¬ TendsToOne x :=
  have ⟨_, pos, far⟩ := distance (K := K) h.2
  strays pos fun N => ⟨_, Nat.le_add_left_of_le (Nat.le_mul_of_pos_left N h.1.1),
    far _ ((v.walk start).returns h.1 N 0 (Nat.zero_le _) (o.allowed plain _))⟩

/-- A limit is fixed by every row that is applied again and again. -/
theorem not_fixed {rows : List Row} {index : Nat → Nat} {x : Nat → K} (o : Exact rows index x)
    (i : Nat) (often : ∀ N, ∃ k, N ≤ k ∧ index k = i) (l : Link)
    (h : l.shows (rowAt rows i) ⟨1, 1⟩ ∧ l.image.Apart ⟨1, 1⟩) : ¬ TendsToOne x := fun tends => by
  have ⟨gap, pos, far⟩ := distance (K := K) h.2
  have far : gap ≤ size ((rowAt rows i).value (1 : K) - 1) := far _ (Link.sound h.1 (Num.point 1))
  have ⟨ε, pos, less⟩ := smaller pos
  have ⟨δ, small, close⟩ := (Tame.row (rowAt rows i)).near (1 : K) ε pos
  have ⟨N, near⟩ := tends_near tends small
  refine strays (OrderedAdd.sub_pos_iff.mpr less) (fun M => ?_) tends
  have ⟨k, hk, row⟩ := often (N + M)
  have close := size_le.mp (close _ (near k (by omega)))
  refine ⟨k + 1, by omega, ?_⟩
  rw [o k, row]
  have := size_cases ((rowAt rows i).value (1 : K) - 1)
  have := size_cases ((rowAt rows i).value (x k) - 1)
  clear near often h hk row; grind only

end NewtonSchulz.Checker
