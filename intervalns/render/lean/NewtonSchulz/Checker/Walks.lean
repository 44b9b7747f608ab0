module
@[expose] public section

/-! ### Walks: finitely many facts, one a step, hold of all steps if they end in a loop -/

namespace NewtonSchulz.Checker

/-- Step `k` applies row `index k`. After `length` steps a walk goes back `period` places. -/
structure Plan where
  index : Nat → Nat
  length : Nat
  period : Nat

def Plan.entry (p : Plan) : Nat := p.length - p.period

abbrev Plan.Loops (p : Plan) : Prop := 0 < p.period ∧ p.period ≤ p.length

def Plan.Repeats (p : Plan) : Prop := ∀ k, p.entry ≤ k → p.index (k + p.period) = p.index k

/-- The place of a walk after `k` steps. -/
def Plan.place (p : Plan) (k : Nat) : Nat :=
  if k ≤ p.length then k else p.entry + ((k - p.entry - 1) % p.period + 1)

/-- All its places from step `n` on. -/
def Plan.later (p : Plan) (n : Nat) : List Nat :=
  List.range' (min (p.entry + 1) n) (p.length + 1 - min (p.entry + 1) n)

/-- `P i k` says that the fact of place `i` holds after `k` steps. -/
structure Walk (p : Plan) (P : Nat → Nat → Prop) : Prop where
  repeats : p.Repeats
  start : P 0 0
  step : ∀ i < p.length, ∀ k, (k = i ∨ 0 < p.period) → p.index k = p.index i →
    P i k → P (i + 1) (k + 1)
  closes : ∀ k, P p.length k → P p.entry k

namespace Walk
variable {p : Plan} {P : Nat → Nat → Prop}

theorem reaches (w : Walk p P) : ∀ k ≤ p.length, P k k
  | 0, _ => w.start
  | k + 1, h => w.step k h k (.inl rfl) rfl (w.reaches k (Nat.le_of_succ_le h))

theorem returns (w : Walk p P) (loop : p.Loops) (n i : Nat) (hi : i ≤ p.period) :
    P (p.entry + i) (p.entry + i + p.period * n) := by
  have total : p.entry + p.period = p.length := Nat.sub_add_cancel loop.2
  have row (i n : Nat) : p.index (p.entry + i + p.period * n) = p.index (p.entry + i) := by
    induction n with
    | zero => rfl
    | succ n ih => rw [Nat.mul_succ, ← Nat.add_assoc, w.repeats _ (by omega), ih]
  have lap (n : Nat) (start : P p.entry (p.entry + p.period * n)) (i : Nat) (hi : i ≤ p.period) :
      P (p.entry + i) (p.entry + i + p.period * n) := by
    induction i with
    | zero => exact start
    | succ i ih =>
      rw [← Nat.add_assoc, Nat.add_right_comm _ 1]
      exact w.step _ (by omega) _ (.inr loop.1) (row i n) (ih (Nat.le_of_succ_le hi))
  have laps (n : Nat) : P p.entry (p.entry + p.period * n) := by
    induction n with
    | zero => exact w.reaches _ (Nat.sub_le ..)
    | succ n ih =>
      rw [Nat.mul_succ, ← Nat.add_assoc, Nat.add_right_comm]
      exact w.closes _ (total ▸ lap n ih _ (Nat.le_refl _))
  exact lap n (laps n) i hi

theorem after (w : Walk p P) (k : Nat) (h : k ≤ p.length ∨ p.Loops) : P (p.place k) k := by
  unfold Plan.place
  split
  · exact w.reaches k ‹_›
  · have loop := h.resolve_left ‹_›
    have total : p.entry + p.period = p.length := Nat.sub_add_cancel loop.2
    have late := w.returns loop ((k - p.entry - 1) / p.period) _
      (Nat.mod_lt (k - p.entry - 1) loop.1)
    have := Nat.mod_add_div (k - p.entry - 1) p.period
    exact cast (congrArg _ (by omega)) late

theorem onward (w : Walk p P) (n : Nat) {test : Nat → Bool} (h : (p.later n).all test) (k : Nat)
    (hk : n ≤ k) (known : k ≤ p.length ∨ p.Loops) : ∃ i, P i k ∧ test i := by
  refine ⟨_, w.after k known, List.all_eq_true.mp h _ (List.mem_range'_1.mpr ?_)⟩
  unfold Plan.place
  split
  · omega
  · have loop := known.resolve_left ‹_›
    have total : p.entry + p.period = p.length := Nat.sub_add_cancel loop.2
    have := Nat.mod_lt (k - p.entry - 1) loop.1
    omega

end Walk

/-- `Out k` holds whenever a walk's place after `k` steps passes the test. -/
def Exits (p : Plan) (test : Nat → Bool) (Out : Nat → Prop) : Prop :=
  ∃ P, Walk p P ∧ ∀ i k, P i k → test i → Out k

namespace Exits
variable {p : Plan} {test : Nat → Bool} {Out : Nat → Prop}

theorem after (e : Exits p test Out) (n : Nat) (h : (n ≤ p.length ∨ p.Loops) ∧ test (p.place n)) :
    Out n :=
  have ⟨_, w, out⟩ := e
  out _ _ (w.after n h.1) h.2

theorem every (e : Exits p test Out) (h : (p.later 1).all test) (n : Nat) (first : 1 ≤ n)
    (known : n ≤ p.length ∨ p.Loops) : Out n :=
  have ⟨_, w, out⟩ := e
  have ⟨i, reached, passes⟩ := w.onward 1 h n first known
  out i n reached passes

theorem beyond (e : Exits p test Out) (last : Nat)
    (h : p.period ≤ p.length ∧ (p.later last).any test) (n : Nat)
    (known : n ≤ last ∨ p.length < last) : ∃ k, n ≤ k ∧ Out k := by
  have ⟨_, w, out⟩ := e
  have ⟨i, range, passes⟩ := List.any_eq_true.mp h.2
  have range := List.mem_range'_1.mp range
  have total : p.entry + p.period = p.length := Nat.sub_add_cancel h.1
  by_cases late : n ≤ i
  · exact ⟨i, late, out i i (w.reaches i (by omega)) passes⟩
  · have loop : p.Loops := ⟨by omega, h.1⟩
    have again := w.returns loop n (i - p.entry) (by omega)
    rw [Nat.add_sub_cancel' (by omega)] at again
    exact ⟨_, Nat.le_add_left_of_le (Nat.le_mul_of_pos_left n loop.1), out _ _ again passes⟩

end Exits

/-- The first `m` tests pass. The kernel runs them in batches, to bound its memory. -/
def Passes (test : Nat → Bool) (m : Nat) : Prop := ∀ k < m, test k

theorem Passes.zero {test : Nat → Bool} : Passes test 0 := nofun

theorem Passes.more {test : Nat → Bool} {m : Nat} (h : Passes test m) (n : Nat)
    (new : (List.range' m (n - m)).all test) : Passes test n := fun k hk =>
  if old : k < m then h k old else List.all_eq_true.mp new k (List.mem_range'_1.mpr (by omega))

/-- A long list in pages of `size`, to be looked up quickly. -/
structure Pages (α : Type) where
  size : Nat
  pages : List (List α)

def Pages.get {α : Type} (p : Pages α) (k : Nat) (default : α) : α :=
  (p.pages.getD (k / p.size) []).getD (k % p.size) default

end NewtonSchulz.Checker
