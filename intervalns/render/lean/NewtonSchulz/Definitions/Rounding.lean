module
@[expose] public section

namespace NewtonSchulz.Rounding

/-- The multiples of `2^-least` that have at most `bits` significant bits, and are below `2^top`. -/
structure Format where
  (bits least top : Nat)

def float64 : Format := ⟨53, 1074, 1024⟩
def fp32 : Format := ⟨24, 149, 128⟩
def bf16 : Format := ⟨8, 133, 128⟩
def fp16 : Format := ⟨11, 24, 16⟩

/-- `v` is one of the format's finite numbers from 0 up. -/
def Format.Has (f : Format) (v : Rat) : Prop :=
  ∃ m e : Nat, m < 2^f.bits ∧ e + f.bits ≤ f.least + f.top ∧ v = m * 2^e / 2^f.least

/-- `none` is `inf`, `-inf` or `nan`. In `do`, `← u` takes the number, or gives `none`. -/
abbrev Value := Option Rat

/-- The whole number nearest to `v ≥ 0`, and the even one at a tie. -/
def nearest (v : Rat) : Nat :=
  let n := (v + 1/2).floor.toNat
  if n = v + 1/2 ∧ n % 2 = 1 then n - 1 else n

/-- Rounds `v ≥ 0`. Subtraction in `Nat` stops at 0, which gives the subnormal numbers. -/
def Format.roundSize (f : Format) (v : Rat) : Value :=
  let units := v * 2^f.least
  let gap : Nat := 2^(units.floor.toNat.log2 + 1 - f.bits)
  let rounded := nearest (units / gap) * gap
  if rounded < 2^(f.least + f.top) then some (rounded / 2^f.least) else none

def Format.round (f : Format) (v : Rat) : Value :=
  if v < 0 then (f.roundSize (-v)).map (-·) else f.roundSize v

def flushed (flush : Bool) (v : Rat) : Rat :=
  if flush ∧ -(1 / 2^126) < v ∧ v < 1 / 2^126 then 0 else v

/-- Every operation rounds to `fp32` first, and then to its own format. -/
def f32 (flush : Bool) (v : Rat) : Value := fp32.round (flushed flush v)
def fl (flush : Bool) (f : Format) (v : Rat) : Value := (f32 flush v).bind f.round

def constant (c : Rat) : Value := (float64.round c).bind fp32.round
def input (flush : Bool) (x : Value) : Value := x.map (flushed flush)

variable (flush : Bool) (f : Format)

def castTo (u : Value) : Value := input flush (u.bind f.round)
def add (u v : Value) : Value := do fl flush f ((← u) + (← v))
def subtract (u v : Value) : Value := do fl flush f ((← u) - (← v))
def multiply (u v : Value) : Value := do fl flush f ((← u) * (← v))
/-- No valid certificate divides by 0, or by what is not finite. -/
def divide (u v : Value) : Value := if v = some 0 then none else do fl flush f ((← u) / (← v))

def product (u v : Value) : Value := do f32 flush ((← u) * (← v))
/-- The exact product. It is 0 if `β` is, even where `y` is not finite. -/
def scaled (β y : Value) : Value := if β = some 0 then some 0 else do some ((← β) * (← y))

/-- `β y + α u v`, as a CPU rounds it and as a GPU does. -/
def addmm (β y α u v : Value) : Value :=
  add flush f (scaled β y) (product flush α (product flush u v))
def addmmGpu (β y α u v : Value) : Value :=
  add flush f ((scaled β y).bind (f32 flush)) (scaled α (product flush u v))

end NewtonSchulz.Rounding
