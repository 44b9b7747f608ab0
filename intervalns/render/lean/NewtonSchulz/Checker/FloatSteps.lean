module
public import NewtonSchulz.Checker.FastOperations
@[expose] public section

/-! ### The steps of a floating-point claim -/

namespace NewtonSchulz.Checker.Fast
open Rounding (Format Value fp32 bf16 fp16)

/-- A step of the statement, and the same on multiples of `1 / unit`. -/
structure Step where
  slow : Value → Value
  fast : Option Int → Option Int
  same : ∀ x, slow (x.map val) = (fast x).map val

def stepAt (steps : List Step) (i : Nat) : Step := steps.getD i ⟨id, id, fun _ => rfl⟩

def Computed (steps : List Step) (index : Nat → Nat) (x : Nat → Value) : Prop :=
  ∀ k, x (k + 1) = (stepAt steps (index k)).slow (x k)

theorem computed {steps : List Step} {index : Nat → Nat} {x : Nat → Value}
    (table : List (Value → Value)) (same : table = steps.map Step.slow)
    (step : ∀ k, x (k + 1) = table.getD (index k) id (x k)) : Computed steps index x := fun k => by
  rw [step, same, stepAt, List.getD_eq_getElem?_getD, List.getD_eq_getElem?_getD, List.getElem?_map]
  cases steps[index k]? <;> rfl

end NewtonSchulz.Checker.Fast
