module
public import NewtonSchulz.Checker.FloatSteps
public import NewtonSchulz.Checker.Walks
@[expose] public section

/-! ### Inputs that leave the band in floating point -/

namespace NewtonSchulz.Checker.Fast
open Rounding (Format Value fp32 bf16 fp16)

/-- `n` steps from step `m` on. -/
def run (steps : List Step) (index : Nat → Nat) (m : Nat) (v : Option Int) : Nat → Option Int
  | 0 => v
  | n + 1 => (stepAt steps (index (m + n))).fast (run steps index m v n)

theorem Computed.advance {steps : List Step} {index : Nat → Nat} {x : Nat → Value}
    (o : Computed steps index x) {m : Nat} {v : Option Int} (start : x m = v.map val) (n : Nat)
    (w : Option Int) (h : m ≤ n ∧ run steps index m v (n - m) = w) : x n = w.map val := by
  rw [← h.2]
  conv => lhs; rw [← Nat.add_sub_cancel' h.1]
  generalize n - m = k
  induction k with
  | zero => exact start
  | succ k ih => rw [← Nat.add_assoc, o, ih, Step.same, run]

theorem outside {x : Value} {v : Option Int} (same : x = v.map val) {lo hi : Rat}
    (h : v.all fun n => val n < lo ∨ hi < val n) (y : Rat) (hy : x = some y) : y < lo ∨ hi < y := by
  subst same
  cases v <;> cases hy
  exact of_decide_eq_true h

/-- Whether `val n` is a number of the format. -/
noncomputable def isInput (f : Format) (n : Int) : Bool :=
  let units := n.toNat / 2 ^ (149 - f.least)
  let e := log2 units + 1 - f.bits
  let m := units / 2 ^ e
  m < 2 ^ f.bits ∧ e + f.bits ≤ f.least + f.top ∧ n = (m * 2 ^ e * 2 ^ (149 - f.least) : Nat)

theorem isInput_sound (f : Format) [Narrow f] {σ : Rat} (n : Int) (h : isInput f n ∧ σ = val n) :
    f.Has σ :=
  have ⟨small, finite, same⟩ := of_decide_eq_true h.1
  ⟨_, _, small, finite, by rw [two_pow, ← Rat.natCast_mul, ← val_scaled, ← same, h.2]⟩

/-- For each step, a few values that inputs do have after it. -/
structure Trail where
  steps : List Step
  plan : Plan
  sets : Pages (List Int)

namespace Trail

def set (c : Trail) (k : Nat) : List Int :=
  c.sets.get (if k = c.plan.length then c.plan.entry else k) []

def test (c : Trail) (k : Nat) : Bool := (c.set (k + 1)).all fun v =>
  (c.set k).any fun u => (stepAt c.steps (c.plan.index k)).fast (some u) = some v

def beyond (c : Trail) (lo hi : Rat) (i : Nat) : Bool :=
  (c.set i).any fun n => val n < lo ∨ hi < val n

theorem exits (c : Trail) (f : Format) [Narrow f] (iterate : Rat → Nat → Value)
    (start : ∀ σ, iterate σ 0 = some σ) (o : ∀ σ, Computed c.steps c.plan.index (iterate σ))
    (tests : Passes c.test c.plan.length) (repeats : c.plan.Repeats) (least most lo hi : Rat)
    (h : (c.set 0).all fun n => isInput f n ∧ least ≤ val n ∧ val n ≤ most) :
    Exits c.plan (c.beyond lo hi) fun n =>
      ∃ σ, f.Has σ ∧ least ≤ σ ∧ σ ≤ most ∧ ∀ y, iterate σ n = some y → y < lo ∨ hi < y := by
  have walk : Walk c.plan fun i k =>
      ∀ v ∈ c.set i, ∃ u ∈ c.set 0, iterate (val u) k = some (val v) := by
    refine ⟨repeats, fun v h => ⟨v, h, start _⟩, fun i hi k _ same old v hv => ?_, fun _ h => ?_⟩
    · have ⟨u, hu, result⟩ := List.any_eq_true.mp (List.all_eq_true.mp (tests i hi) v hv)
      refine (old u hu).imp fun _ ⟨input, value⟩ => ⟨input, ?_⟩
      rw [o, same, value, ← Option.map_some (f := val), Step.same, of_decide_eq_true result]
      rfl
    · simpa only [set, ite_self, ite_true] using h
  refine ⟨_, walk, fun _ _ reached out => ?_⟩
  have ⟨v, hv, out⟩ := List.any_eq_true.mp out
  have ⟨u, hu, value⟩ := reached v hv
  have ⟨input, range⟩ := of_decide_eq_true (List.all_eq_true.mp h u hu)
  exact ⟨_, isInput_sound f u ⟨input, rfl⟩, range.1, range.2, outside (v := some v) value out⟩

end Trail

attribute [irreducible] run Trail.test

end NewtonSchulz.Checker.Fast
