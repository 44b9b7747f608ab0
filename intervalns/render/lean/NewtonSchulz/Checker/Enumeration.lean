module
public import NewtonSchulz.Checker.FloatSteps
public import NewtonSchulz.Checker.Walks
@[expose] public section

/-! ### Running every input of a floating-point claim -/

namespace NewtonSchulz.Checker.Fast
open Rounding (Format Value fp32 bf16 fp16)

/-- Increasing values. Each has 36 bits: a sign, 24 of digits, and an exponent. -/
structure Values where
  (count bits : Nat)

/-- Joins words of 32 values. -/
def pack (words : List Nat) : Nat := words.foldr (fun word rest => word + rest <<< (32 * 36)) 0

noncomputable def Values.get (s : Values) (i : Nat) : Int :=
  let code := (s.bits.shiftRight (i.mul 36)).mod (Nat.pow 2 36)
  let size := ((code.div 2).mod (Nat.pow 2 24)).shiftLeft (code.shiftRight 25)
  (Nat.beq (code.mod 2) 0).rec (.negOfNat size) (.ofNat size)

noncomputable def atMost (a b : Int) : Bool := a.rec
  (fun m => b.rec (fun n => m.ble n) fun _ => false) (fun m => b.rec (fun _ => true) (·.ble m))

/-- Where `n` would be, by bisection. The answer is tested, so this needs no proof. -/
noncomputable def Values.find (s : Values) (n : Int) : Nat :=
  Nat.rec (motive := fun _ => Nat → Nat) id (fun bit lower i =>
    let next := i.add (Nat.pow 2 bit)
    (s.count.ble next).rec ((atMost (s.get next) n).rec (lower i) (lower next)) (lower i))
    (log2 s.count).succ 0

def Values.Has (s : Values) (v : Value) : Prop := ∃ i < s.count, v = some (val (s.get i))

noncomputable def Values.has (s : Values) (n : Int) : Bool :=
  (s.find n).blt s.count && n == s.get (s.find n)

theorem Values.has_sound {s : Values} {n : Int} (h : s.has n) : s.Has (some (val n)) :=
  have h := Bool.and_eq_true_iff.mp h
  ⟨_, Nat.blt_eq.mp h.1, congrArg (some ∘ val) (eq_of_beq h.2)⟩

/-- Whether the set has every number of the format from `a` to `b` with the exponent `e`. -/
noncomputable def Values.covers (s : Values) (f : Format) (a b e : Nat) : Bool :=
  let gap := 2 ^ e * 2 ^ (149 - f.least)
  (List.range' (a / gap) (min (b / gap + 1) (2 ^ f.bits) - a / gap)).all fun m =>
    (m.mul gap).blt a || s.has (m.mul gap)

theorem Values.inputs {s : Values} {f : Format} [Narrow f] {a b n : Nat} {lo hi σ : Rat}
    (covered : Passes (s.covers f a b) n)
    (h : f.least + f.top < n + f.bits ∧ val (a - 1) < lo ∧ hi < val (b + 1))
    (has : f.Has σ) (above : lo ≤ σ) (below : σ ≤ hi) : s.Has (some σ) := by
  obtain ⟨m, e, small, finite, same⟩ := has
  rw [two_pow e, ← Rat.natCast_mul, ← val_scaled, Nat.mul_assoc] at same
  have pos := Nat.mul_pos (Nat.two_pow_pos e) (Nat.two_pow_pos (149 - f.least))
  have all := List.all_eq_true.mp (covered e (by omega)) m
  generalize 2 ^ e * 2 ^ (149 - f.least) = gap at *
  subst same
  have least := mt val_le.mpr (Rat.not_le.mpr (Std.lt_of_lt_of_le h.2.1 above))
  have most := mt val_le.mpr (Rat.not_le.mpr (Std.lt_of_le_of_lt below h.2.2))
  have : a / gap ≤ m := Nat.div_le_of_le_mul (by rw [Nat.mul_comm]; omega)
  have : m ≤ b / gap := (Nat.le_div_iff_mul_le pos).mpr (by omega)
  refine has_sound
    ((Bool.or_eq_true_iff.mp (all (List.mem_range'_1.mpr (by omega)))).resolve_left ?_)
  rw [Nat.blt_eq, Nat.mul_eq]; omega

/-- The values that enter each step. -/
structure Enumeration where
  steps : List Step
  plan : Plan
  sets : Pages Values

namespace Enumeration
variable {c : Enumeration} {x : Nat → Value}

def set (c : Enumeration) (k : Nat) : Values :=
  c.sets.get (if k = c.plan.length then c.plan.entry else k) ⟨0, 0⟩

noncomputable def test (c : Enumeration) (k i : Nat) : Bool :=
  ((stepAt c.steps (c.plan.index k)).fast (some ((c.set k).get i))).any (c.set (k + 1)).has

/-- Each of the first `m` steps maps its set into the next. -/
def Maps (c : Enumeration) (m : Nat) : Prop := ∀ k < m, Passes (c.test k) (c.set k).count

theorem Maps.zero : c.Maps 0 := nofun

theorem Maps.succ {m n : Nat} (old : c.Maps m) (new : Passes (c.test m) n) (k : Nat)
    (h : k = m + 1 ∧ (c.set m).count = n) : c.Maps k := fun i hi =>
  if early : i < m then old i early else (show m = i by omega) ▸ h.2 ▸ new

theorem Maps.walk (maps : c.Maps c.plan.length) (repeats : c.plan.Repeats)
    (o : Computed c.steps c.plan.index x) (start : (c.set 0).Has (x 0)) :
    Walk c.plan fun i k => (c.set i).Has (x k) where
  repeats := repeats
  start := start
  closes _ h := by rwa [set, ite_self, ← if_pos (c := c.plan.length = c.plan.length) rfl
    (t := c.plan.entry) (e := c.plan.length)]
  step i hi k _ same := fun ⟨j, hj, value⟩ => by
    have ⟨n, result, has⟩ := (Option.any_eq_true ..).mp (maps i hi j hj)
    rw [o, same, value, ← Option.map_some (f := val), Step.same, result]
    exact Values.has_sound has

end Enumeration

noncomputable def Values.inside (s : Values) (lo hi : Rat) : Bool :=
  lo ≤ val (s.get 0) && val (s.get (s.count - 1)) ≤ hi &&
    (List.range s.count).all fun i => s.get 0 ≤ s.get i && s.get i ≤ s.get (s.count - 1)

theorem Values.Has.inside {s : Values} {v : Value} {lo hi : Rat} (has : s.Has v)
    (h : s.inside lo hi) : ∃ y, v = some y ∧ lo ≤ y ∧ y ≤ hi := by
  have ⟨i, hi, value⟩ := has
  simp only [Values.inside, Bool.and_eq_true, decide_eq_true_eq, List.all_eq_true] at h
  have between := h.2 i (List.mem_range.mpr hi)
  exact ⟨_, value, Rat.le_trans h.1.1 (val_le.mpr between.1),
    Rat.le_trans (val_le.mpr between.2) h.1.2⟩

attribute [irreducible] Enumeration.test Values.covers Values.inside

end NewtonSchulz.Checker.Fast
