module
public import NewtonSchulz.Checker.Links
public import NewtonSchulz.Checker.Walks
@[expose] public section

/-! ### Chains: an orbit stays in a sequence of intervals -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def rowAt (rows : List Row) (i : Nat) : Row := rows.getD i (.term 1 1)

theorem rowAt_value (rows : List Row) (i : Nat) (x : K) :
    (rows.map Row.value).getD i id x = (rowAt rows i).value x := by
  rw [rowAt, List.getD_eq_getElem?_getD, List.getD_eq_getElem?_getD, List.getElem?_map]
  cases rows[i]?
  · exact (Semiring.one_mul _).symm
  · rfl

/-- `x` is an orbit in exact arithmetic. -/
def Exact (rows : List Row) (index : Nat → Nat) (x : Nat → K) : Prop :=
  ∀ k, x (k + 1) = (rowAt rows (index k)).value (x k)

theorem exact {rows : List Row} {index : Nat → Nat} {x : Nat → K} (table : List (K → K))
    (same : table = rows.map Row.value) (step : ∀ k, x (k + 1) = table.getD (index k) id (x k)) :
    Exact rows index x := fun k => by rw [step, same, rowAt_value]

/-- `widen k` takes the image of step `k` to the next interval, to make room for its error. -/
structure Chain where
  rows : List Row
  plan : Plan
  start : Interval
  links : Pages Link
  widen : Nat → Interval → Interval

namespace Chain
variable {c : Chain} {x : Nat → K}

def row (c : Chain) (k : Nat) : Row := rowAt c.rows (c.plan.index k)

def link (c : Chain) (k : Nat) : Link := c.links.get k ⟨[], c.start, none⟩

def interval (c : Chain) : Nat → Interval
  | 0 => c.start
  | k + 1 => c.widen k (c.link k).image

noncomputable def test (c : Chain) (k : Nat) : Bool := (c.link k).shows (c.row k) (c.interval k)

structure Valid (c : Chain) : Prop where
  links : Passes c.test c.plan.length
  repeats : c.plan.Repeats
  steady : 0 < c.plan.period → ∀ k l, c.widen k = c.widen l
  closes : (c.interval c.plan.length).Inside (c.interval c.plan.entry)

/-- The first `n` steps of `x` make no more error than the chain has room for. -/
def Allows (c : Chain) (x : Nat → K) (n : Nat) : Prop :=
  ∀ k < n, ∀ I : Interval, I.Has ((c.row k).value (x k)) → (c.widen k I).Has (x (k + 1))

theorem Valid.walk (v : c.Valid) (start : c.start.Has (x 0)) :
    Walk c.plan fun i k => c.Allows x k → (c.interval i).Has (x k) where
  repeats := v.repeats
  start _ := start
  closes _ h allows := (h allows).inside v.closes
  step i hi k alike same h allows := by
    have widen : c.widen i = c.widen k := alike.elim (· ▸ rfl) (v.steady · i k)
    rw [interval, widen]
    refine allows k k.lt_succ_self _ ?_
    rw [row, same]
    exact Link.sound (v.links i hi) (h fun l hl => allows l (Nat.lt_succ_of_lt hl))

theorem Valid.after (v : c.Valid) (start : c.start.Has (x 0)) (n : Nat) (allows : c.Allows x n)
    (h : n ≤ c.plan.length ∨ c.plan.Loops) : (c.interval (c.plan.place n)).Has (x n) :=
  (v.walk start).after n h allows

theorem Valid.onward (v : c.Valid) (start : c.start.Has (x 0)) (band : Interval) (n : Nat)
    (h : c.plan.Loops ∧ (c.plan.later n).all fun i => (c.interval i).Inside band)
    (k : Nat) (hk : n ≤ k) (allows : c.Allows x k) : band.Has (x k) :=
  have ⟨_, has, inside⟩ := (v.walk start).onward n h.2 k hk (.inr h.1)
  (has allows).inside (of_decide_eq_true inside)

end Chain

theorem Exact.allowed {c : Chain} {x : Nat → K} (o : Exact c.rows c.plan.index x)
    (plain : c.widen = fun _ I => I) (n : Nat) : c.Allows x n := fun k _ I h => by
  rw [plain, o k]; exact h

end NewtonSchulz.Checker
