module
public import NewtonSchulz.Checker.FastRounding
public import NewtonSchulz.Checker.Integers
@[expose] public section

/-! ### The operations of a program, on multiples of `1 / unit` -/

namespace NewtonSchulz.Checker.Fast
open Rounding (Format Value fp32 bf16 fp16)

def tiny (n : Int) (d : Nat) : Bool := Nat.blt (n.natAbs.mul (Nat.pow 2 126)) d

noncomputable def flushed (flush : Bool) (n : Int) (d : Nat) : Int :=
  flush.rec n ((tiny n d).rec n 0)

theorem Is.flushed {v : Rat} {n : Int} {d : Nat} (h : Is v n d) (flush : Bool) :
    Is (Rounding.flushed flush v) (flushed flush n d) d := by
  have small : -(1 / 2^126) < v ∧ v < 1 / 2^126 ↔ tiny n d := by
    have le := (h.times (2^126)).le 1
    have ge := (h.times (2^126)).ge (-1)
    simp only [tiny, Nat.blt_eq, Nat.mul_eq, Nat.pow_eq, ← two_pow, Rat.intCast_neg,
      Rat.intCast_one] at le ge ⊢
    clear h; grind
  simp only [Rounding.flushed, small, Fast.flushed, choose]
  cases flush <;> cases tiny n d <;> first | exact h | exact ⟨h.1, Rat.zero_mul _⟩

noncomputable def bind (u : Option Int) (next : Int → Option Int) : Option Int := u.rec none next

theorem bind_eq (u : Option Int) {slow : Rat → Value} {fast : Int → Option Int}
    (h : ∀ n, slow (val n) = (fast n).map val) : (u.map val).bind slow = (bind u fast).map val := by
  cases u
  · rfl
  · exact h _

theorem Is.mul {u v : Rat} {m n : Int} {c d : Nat} (hu : Is u m c) (hv : Is v n d) :
    Is (u * v) (imul m n) (c.mul d) := ⟨Nat.mul_pos hu.1 hv.1, by
  rw [imul_eq, Rat.intCast_mul, ← hu.2, ← hv.2, Nat.mul_eq, Rat.natCast_mul]; grind only⟩

theorem Is.add {u v : Rat} {m n : Int} {d : Nat} (hu : Is u m d) (hv : Is v n d) :
    Is (u + v) (iadd m n) d := ⟨hu.1, by rw [iadd_eq, Rat.intCast_add, Rat.add_mul, hu.2, hv.2]⟩

theorem is_wide (n : Int) : Is (val n) (imul n unit) (unit.mul unit) := by
  simpa only [Rat.mul_one] using (is_val n).mul (v := 1) (n := unit) ⟨unit_pos, Rat.one_mul _⟩

theorem Is.eq_val {v : Rat} {n : Int} (h : Is v n unit) : v = val n := by
  rw [val, ← h.2, Rat.mul_div_cancel (Rat.ne_of_gt (Rat.natCast_pos.mpr unit_pos))]

theorem val_le {m n : Int} : val m ≤ val n ↔ m ≤ n := by
  rw [← Rat.intCast_le_intCast, ← (is_val m).2, ← (is_val n).2]
  exact (Lean.Grind.Field.IsOrdered.mul_le_mul_iff_of_pos_right
    (Rat.natCast_pos.mpr unit_pos)).symm

theorem val_zero : val 0 = 0 := (Is.eq_val ⟨unit_pos, Rat.zero_mul _⟩).symm

theorem is_zero (u : Option Int) : u.map val = some 0 ↔ u = some 0 := by
  cases u with
  | none => exact ⟨nofun, nofun⟩
  | some n =>
    rw [Option.map_some, Option.some.injEq, Option.some.injEq]
    refine ⟨fun h => ?_, fun h => h ▸ val_zero⟩
    rw [← val_zero] at h
    exact Int.le_antisymm (val_le.mp (h ▸ Rat.le_refl)) (val_le.mp (h ▸ Rat.le_refl))

noncomputable section
variable (flush : Bool) (f : Format)

def f32 (n : Int) (d : Nat) : Option Int := round fp32 (flushed flush n d) d
def fl (n : Int) (d : Nat) : Option Int := bind (f32 flush n d) (round f · unit)
def input (x : Option Int) : Option Int := bind x fun n => some (flushed flush n unit)
def castTo (u : Option Int) : Option Int := input flush (bind u (round f · unit))
def add (u v : Option Int) := bind u fun m => bind v fun n => fl flush f (iadd m n) unit
def subtract (u v : Option Int) := bind u fun m => bind v fun n => fl flush f (iadd m (-n)) unit
def multiply (u v : Option Int) :=
  bind u fun m => bind v fun n => fl flush f (imul m n) (unit.mul unit)
def divide (u v : Option Int) := if v = some 0 then none else
  bind u fun m => bind v fun n => fl flush f (val m / val n).num (val m / val n).den
def product (u v : Option Int) :=
  bind u fun m => bind v fun n => f32 flush (imul m n) (unit.mul unit)

/-- Passes on the exact product, in units of `1 / unit^2`. -/
def scaled (β y : Option Int) (next : Int → Option Int) :=
  if β = some 0 then next 0 else bind β fun m => bind y fun n => next (imul m n)

def addmm (β y α u v : Option Int) := scaled β y fun m =>
  bind (product flush α (product flush u v)) fun n =>
    fl flush f (iadd m (imul n unit)) (unit.mul unit)

def addmmGpu (β y α u v : Option Int) := bind (scaled β y (f32 flush · (unit.mul unit))) fun m =>
  scaled α (product flush u v) fun n => fl flush f (iadd (imul m unit) n) (unit.mul unit)

end

variable {flush : Bool} {f : Format}

theorem f32_eq {v : Rat} {n : Int} {d : Nat} (h : Is v n d) :
    Rounding.f32 flush v = (f32 flush n d).map val := round_eq fp32 (h.flushed flush)

theorem input_eq (x : Option Int) : Rounding.input flush (x.map val) = (input flush x).map val := by
  cases x
  · rfl
  · exact congrArg some ((is_val _).flushed flush).eq_val

theorem product_eq (u v : Option Int) :
    Rounding.product flush (u.map val) (v.map val) = (product flush u v).map val :=
  bind_eq u fun m => bind_eq v fun n => f32_eq ((is_val m).mul (is_val n))

theorem scaled_eq (β y : Option Int) {slow : Rat → Value} {fast : Int → Option Int}
    (h : ∀ v n, Is v n (unit.mul unit) → slow v = (fast n).map val) :
    (Rounding.scaled (β.map val) (y.map val)).bind slow = (scaled β y fast).map val := by
  simp only [Rounding.scaled, scaled, is_zero]
  split
  · exact h 0 0 ⟨Nat.mul_pos unit_pos unit_pos, Rat.zero_mul _⟩
  · cases β <;> cases y <;> first | rfl | exact h _ _ ((is_val _).mul (is_val _))

variable [Narrow f]

theorem fl_eq {v : Rat} {n : Int} {d : Nat} (h : Is v n d) :
    Rounding.fl flush f v = (fl flush f n d).map val := by
  rw [Rounding.fl, f32_eq h]
  exact bind_eq _ fun n => round_eq f (is_val n)

theorem castTo_eq (u : Option Int) :
    Rounding.castTo flush f (u.map val) = (castTo flush f u).map val := by
  rw [Rounding.castTo, bind_eq u fun n => round_eq f (is_val n), input_eq, castTo]

theorem add_eq (u v : Option Int) :
    Rounding.add flush f (u.map val) (v.map val) = (add flush f u v).map val :=
  bind_eq u fun m => bind_eq v fun n => fl_eq ((is_val m).add (is_val n))

theorem subtract_eq (u v : Option Int) :
    Rounding.subtract flush f (u.map val) (v.map val) = (subtract flush f u v).map val :=
  bind_eq u fun m => bind_eq v fun n =>
    fl_eq (Rat.sub_eq_add_neg .. ▸ (is_val m).add (is_val n).neg)

theorem multiply_eq (u v : Option Int) :
    Rounding.multiply flush f (u.map val) (v.map val) = (multiply flush f u v).map val :=
  bind_eq u fun m => bind_eq v fun n => fl_eq ((is_val m).mul (is_val n))

theorem divide_eq (u v : Option Int) :
    Rounding.divide flush f (u.map val) (v.map val) = (divide flush f u v).map val := by
  simp only [Rounding.divide, divide, is_zero]
  split
  · rfl
  · exact bind_eq u fun _ => bind_eq v fun _ => fl_eq (.self _)

theorem addmm_eq (β y α u v : Option Int) :
    Rounding.addmm flush f (β.map val) (y.map val) (α.map val) (u.map val) (v.map val) =
      (addmm flush f β y α u v).map val := by
  rw [Rounding.addmm, product_eq, product_eq]
  exact scaled_eq β y fun _ _ h => bind_eq _ fun n => fl_eq (h.add (is_wide n))

theorem addmmGpu_eq (β y α u v : Option Int) :
    Rounding.addmmGpu flush f (β.map val) (y.map val) (α.map val) (u.map val) (v.map val) =
      (addmmGpu flush f β y α u v).map val := by
  rw [Rounding.addmmGpu, product_eq, scaled_eq β y fun _ _ => f32_eq]
  exact bind_eq _ fun m => scaled_eq _ _ fun _ _ h => fl_eq ((is_wide m).add h)

end NewtonSchulz.Checker.Fast
