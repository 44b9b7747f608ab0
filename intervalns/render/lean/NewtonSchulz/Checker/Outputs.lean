module
public import NewtonSchulz.Checker.Continuity
public import NewtonSchulz.Checker.Growth
@[expose] public section

/-! ### The outputs of a step fill an interval

Over `ℚ` they need not, but the numbers that they come arbitrarily near do. -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def Image (f : K → K) (S : K → Prop) (y : K) : Prop := ∃ x, S x ∧ y = f x

def Gapless (S : K → Prop) : Prop :=
  ∀ a b x y, a < b → S x → S y → x < b → a < y → ∃ z, S z ∧ a < z ∧ z < b

def Near (S : K → Prop) (x : K) : Prop := ∀ ε, 0 < ε → ∃ s, S s ∧ size (s - x) ≤ ε

variable {S : K → Prop} {f : K → K} {x y z : K}

theorem Interval.gapless (I : Interval) : Gapless (I.Has : K → Prop) :=
  fun a b x y _ ⟨_, _⟩ ⟨_, _⟩ _ _ => by
    by_cases a < x
    · exact ⟨x, ⟨‹_›, ‹_›⟩, ‹_›, ‹_›⟩
    by_cases y < b
    · exact ⟨y, ⟨‹_›, ‹_›⟩, ‹_›, ‹_›⟩
    exact ⟨(a + b) / 2, by unfold Has; grind only⟩

/-- What is the same for close members is the same for all. -/
theorem Gapless.constant (h : Gapless S) (archimedean : IsArchimedean K) {P : K → Prop} {δ : K}
    (pos : 0 < δ) (hx : S x) (hy : S y) (order : x ≤ y) (start : P x)
    (spreads : ∀ s t, S s → S t → x ≤ s → s ≤ t → t ≤ y → t ≤ s + δ → P s → P t) : P y :=
  Classical.byContradiction fun fails => by
    have ⟨d, gain, less⟩ := smaller pos
    have walk (k : Nat) : ∃ s, S s ∧ P s ∧ x ≤ s ∧ x + k * d ≤ s ∧ s ≤ y := by
      induction k with
      | zero => exact ⟨x, hx, start, le_refl _, le_of_eq (by
          rw [Semiring.natCast_zero, Semiring.zero_mul, Semiring.add_zero]), order⟩
      | succ k ih =>
        have ⟨s, hs, holds, first, far, last⟩ := ih
        have away : s + δ < y := LinearOrder.lt_of_not_le fun close =>
          fails (spreads s y hs hy first last (le_refl _) close holds)
        have ⟨t, ht, _, _⟩ := h (s + d) (s + δ) s y (OrderedAdd.add_lt_right _ less) hs hy
          (by clear spreads ih; grind only) (by clear spreads ih; grind only)
        rw [Semiring.natCast_succ, Semiring.right_distrib, Semiring.one_mul]
        generalize (k : K) * d = way at far
        refine ⟨t, ht, spreads s t hs ht first ?_ ?_ ?_ holds, ?_⟩ <;> clear spreads ih <;>
          grind only
    have ⟨k, past⟩ := unbounded archimedean (u := fun k => x + k * d) gain (fun k => le_of_eq (by
      rw [Semiring.natCast_succ, Semiring.right_distrib, Semiring.one_mul, Semiring.add_assoc])) y
    have ⟨_, _, _, _, far, last⟩ := walk k
    exact Preorder.not_ge_of_lt past (le_trans far last)

theorem Gapless.image (h : Gapless S) (archimedean : IsArchimedean K) (tame : Tame f) :
    Gapless (Image f S) := by
  rintro a b _ _ order ⟨x, hx, rfl⟩ ⟨y, hy, rfl⟩ low high
  refine Classical.byContradiction fun none => ?_
  have gap (s : K) (hs : S s) : ¬ (a < f s ∧ f s < b) :=
    fun inside => none ⟨_, ⟨s, hs, rfl⟩, inside⟩
  have ⟨ε, pos, less⟩ := smaller (OrderedAdd.sub_pos_iff.mpr order)
  have ⟨δ, pos, close⟩ := tame.uniform (size x + size y) ε pos
  have := size_cases x
  have := size_cases y
  have same (s t : K) (hs : S s) (ht : S t) (left : x ≤ s ∨ y ≤ s) (order : s ≤ t)
      (right : t ≤ x ∨ t ≤ y) (near : t ≤ s + δ) : f s < b ↔ f t < b := by
    have near := size_le.mp <| close s t (size_le.mpr (by clear gap close none; grind only))
      (size_le.mpr (by clear gap close none; grind only))
      (size_le.mpr (by clear gap close none; grind only))
    have := gap s hs; have := gap t ht
    clear gap close none; grind only
  have above : ¬ f y < b := fun below => gap y hy ⟨high, below⟩
  rcases le_total (a := x) (b := y) with order | order
  · exact above <| h.constant archimedean (P := fun s => f s < b) pos hx hy order low
      fun s t hs ht left order right near => (same s t hs ht (.inl left) order (.inr right) near).mp
  · exact h.constant archimedean (P := fun s => ¬ f s < b) pos hy hx order above
      (fun s t hs ht left order right near =>
        mt (same s t hs ht (.inr left) order (.inl right) near).mpr) low

theorem Near.self (h : S x) : Near S x := fun _ _ => ⟨x, h, size_le.mpr (by grind only)⟩

theorem Near.image (h : Near S x) (tame : Tame f) : Near (Image f S) (f x) := fun ε pos =>
  have ⟨δ, pos, close⟩ := tame.near x ε pos
  have ⟨s, hs, near⟩ := h δ pos
  ⟨f s, ⟨s, hs, rfl⟩, close s near⟩

theorem Near.below (h : Near S x) {b : K} (less : x < b) : ∃ s, S s ∧ s < b :=
  have ⟨ε, pos, _⟩ := smaller (OrderedAdd.sub_pos_iff.mpr less)
  have ⟨s, hs, near⟩ := h ε pos
  ⟨s, hs, by have := size_le.mp near; grind only⟩

theorem Near.above (h : Near S x) {a : K} (less : a < x) : ∃ s, S s ∧ a < s :=
  have ⟨ε, pos, _⟩ := smaller (OrderedAdd.sub_pos_iff.mpr less)
  have ⟨s, hs, near⟩ := h ε pos
  ⟨s, hs, by have := size_le.mp near; grind only⟩

theorem Near.inside (h : Near S x) {a b : K} (all : ∀ s, S s → a ≤ s ∧ s ≤ b) : a ≤ x ∧ x ≤ b :=
  ⟨LinearOrder.le_of_not_lt fun out => have ⟨s, hs, out⟩ := h.below out
    Preorder.not_ge_of_lt out (all s hs).1,
  LinearOrder.le_of_not_lt fun out => have ⟨s, hs, out⟩ := h.above out
    Preorder.not_ge_of_lt out (all s hs).2⟩

theorem Gapless.between (h : Gapless S) (hx : Near S x) (hy : Near S y) (left : x ≤ z)
    (right : z ≤ y) : Near S z := fun ε pos =>
  have ⟨s, hs, low⟩ := hx.below (b := z + ε) (by grind only)
  have ⟨t, ht, high⟩ := hy.above (a := z - ε) (by grind only)
  have ⟨u, hu, _, _⟩ := h (z - ε) (z + ε) s t (by grind only) hs ht low high
  ⟨u, hu, size_le.mpr (by grind only)⟩

/-- Some output is at most `lo`, and some is at least `hi`. Either may be the greater. -/
def Spans (S : K → Prop) (lo hi : K) : Prop :=
  (∃ x, Near S x ∧ x ≤ lo) ∧ ∃ y, Near S y ∧ hi ≤ y

theorem Spans.weaken {lo hi a b : K} (h : Spans S lo hi) (left : lo ≤ a) (right : b ≤ hi) :
    Spans S a b :=
  ⟨h.1.imp fun _ h => ⟨h.1, le_trans h.2 left⟩, h.2.imp fun _ h => ⟨h.1, le_trans right h.2⟩⟩

/-- The outputs meet `[a, b]`, unless the pair lies to one side of it. -/
theorem Spans.meets {lo hi a b : K} (h : Spans S lo hi) (gapless : Gapless S) (order : a ≤ b)
    (left : lo ≤ b) (right : a ≤ hi) : ∃ z, Near S z ∧ a ≤ z ∧ z ≤ b :=
  have ⟨⟨x, hx, low⟩, _, hy, high⟩ := h
  (le_total (a := a) (b := x)).elim (fun inside => ⟨x, hx, inside, le_trans low left⟩)
    fun below => ⟨a, gapless.between hx hy below (le_trans right high), le_refl _, order⟩

theorem Spans.has {lo hi : K} (h : Spans S lo hi) (gapless : Gapless S) (left : lo ≤ z)
    (right : z ≤ hi) : Near S z :=
  have ⟨_, near, above, below⟩ := h.meets gapless (le_refl z) left right
  le_antisymm below above ▸ near

theorem Spans.sizes {lo hi a b : K} (h : Spans S lo hi) (gapless : Gapless S)
    (least : lo ≤ a ∧ -hi ≤ a ∧ 0 ≤ a) (most : b ≤ -lo ∨ b ≤ hi ∨ b ≤ 0) :
    Spans (Image size S) a b := by
  have ⟨z, near, small⟩ := h.meets gapless (a := -a) (b := a) (by grind only) least.1
    (OrderedAdd.neg_le_iff.mp least.2.1)
  have ⟨⟨x, hx, _⟩, y, hy, _⟩ := h
  refine ⟨⟨_, near.image .abs, size_le.mpr small⟩, ?_⟩
  rcases most with _ | _ | most
  · exact ⟨_, hx.image .abs, by have := size_cases x; grind only⟩
  · exact ⟨_, hy.image .abs, by have := size_cases y; grind only⟩
  · exact ⟨_, hy.image .abs, le_trans most (size_nonneg _)⟩

end NewtonSchulz.Checker
