module
@[expose] public section

/-! A stand-in for Mathlib's `ℝ`, which the tests cannot install. It copies the shape, not the code.

Its type is not `Rat`, and no definition below can see that it is made of it. Like `ℝ`, it has its
own numerals, decimals and powers, and reaches `Lean.Grind.Field` through a class of its own. -/

namespace StandIn
open Lean.Grind Std
attribute [local instance] Semiring.natCast Ring.intCast

/-- Its numerals are `Zero`, `One` and then casts. -/
class OwnField (α : Type) extends Add α, Mul α, Neg α, Sub α, Inv α, Div α, Zero α, One α,
    NatCast α, IntCast α, LE α, LT α where
  power : α → Nat → α
  decimal : Nat → Bool → Nat → α
  value : α → Rat
  ofValue : Rat → α
  left : ∀ a, ofValue (value a) = a
  right : ∀ q, value (ofValue q) = q
  zero_eq : value 0 = 0
  one_eq : value 1 = 1
  nat_eq : ∀ n : Nat, value n = n
  int_eq : ∀ n : Int, value n = n
  add_eq : ∀ a b, value (a + b) = value a + value b
  sub_eq : ∀ a b, value (a - b) = value a - value b
  mul_eq : ∀ a b, value (a * b) = value a * value b
  div_eq : ∀ a b, value (a / b) = value a / value b
  neg_eq : ∀ a, value (-a) = -value a
  inv_eq : ∀ a, value a⁻¹ = (value a)⁻¹
  power_eq : ∀ a n, value (power a n) = value a ^ n
  decimal_eq : ∀ m s e, value (decimal m s e) = OfScientific.ofScientific m s e
  le_eq : ∀ a b, a ≤ b ↔ value a ≤ value b
  lt_eq : ∀ a b, a < b ↔ value a < value b

open OwnField
variable {α : Type} [OwnField α]

instance ownNumeral {n : Nat} : OfNat α (n + 2) := ⟨(n + 2 : Nat)⟩
instance ownPower : Pow α Nat := ⟨power⟩
instance ownDecimals : OfScientific α := ⟨decimal⟩

theorem same {a b : α} : a = b ↔ value a = value b :=
  ⟨congrArg _, fun h => by rw [← left a, h, left]⟩

@[instance_reducible] def numerals : ∀ n, OfNat α n
  | 0 => Zero.toOfNat0
  | 1 => One.toOfNat1
  | _ + 2 => ownNumeral

theorem numerals_eq : ∀ n, value (numerals (α := α) n).ofNat = n
  | 0 => zero_eq
  | 1 => one_eq
  | _ + 2 => nat_eq _

theorem two_eq : value (2 : α) = 2 := nat_eq 2
theorem three_eq : value (3 : α) = 3 := nat_eq 3
theorem pow_eq (a : α) (n : Nat) : value (a ^ n) = value a ^ n := power_eq a n
theorem scientific_eq (m s e) :
    value (OfScientific.ofScientific m s e : α) = OfScientific.ofScientific m s e := decimal_eq ..

/-- Turns a goal about the type into one about `Rat`. -/
macro "transfer" : tactic => `(tactic| simp only [same, le_eq, lt_eq, zero_eq, one_eq, two_eq,
  three_eq, nat_eq, int_eq, add_eq, sub_eq, mul_eq, div_eq, neg_eq, inv_eq, pow_eq, scientific_eq,
  right, ne_eq] at *)

/-- What stands in for `ring` and `norm_num`. -/
macro "calculate" : tactic => `(tactic| (transfer <;> grind))

instance (priority := 100) toField : Lean.Grind.Field α where
  natCast := inferInstance
  intCast := inferInstance
  ofNat := numerals
  nsmul := ⟨fun n a => n * a⟩
  zsmul := ⟨fun n a => n * a⟩
  npow := ⟨fun a n => a ^ n⟩
  zpow := ⟨fun a n => ofValue (value a ^ n)⟩
  add_zero := by intros; calculate
  add_comm := by intros; calculate
  add_assoc := by intros; calculate
  mul_assoc := by intros; calculate
  mul_comm := by intros; calculate
  mul_one := by intros; calculate
  one_mul := by intros; calculate
  left_distrib := by intros; calculate
  right_distrib := by intros; calculate
  zero_mul := by intros; calculate
  mul_zero := by intros; calculate
  pow_zero := by intros; calculate
  pow_succ := by intros; calculate
  neg_add_cancel := by intros; calculate
  sub_eq_add_neg := by intros; calculate
  div_eq_mul_inv := by intros; calculate
  zero_ne_one := by intros; calculate
  inv_zero := by intros; calculate
  mul_inv_cancel := by intros; calculate
  ofNat_succ n := same.mpr <| by
    rw [add_eq]
    exact (numerals_eq _).trans ((Rat.natCast_add n 1).trans
      (by rw [← numerals_eq (α := α) n]; exact congrArg _ one_eq.symm))
  ofNat_eq_natCast n := same.mpr ((numerals_eq n).trans (nat_eq n).symm)
  intCast_ofNat n := same.mpr ((int_eq _).trans (numerals_eq n).symm)
  intCast_neg i := by transfer; exact Rat.intCast_neg i
  neg_zsmul i a := show ((-i : Int) : α) * a = -(i * a) by
    transfer; rw [Rat.intCast_neg, Rat.neg_mul]
  zsmul_natCast_eq_nsmul n a := show ((n : Int) : α) * a = n * a by transfer; rfl
  zpow_zero a := show ofValue (value a ^ (0 : Int)) = (1 : α) by transfer; exact Rat.zpow_zero _
  zpow_succ a n := show ofValue (value a ^ (n + 1 : Int)) = ofValue (value a ^ (n : Int)) * a by
    transfer; exact Field.zpow_succ ..
  zpow_neg a n := show ofValue (value a ^ (-n)) = (ofValue (value a ^ n) : α)⁻¹ by
    transfer; exact Field.zpow_neg ..

instance : LawfulOrderLT α := ⟨by intros; calculate⟩

instance : IsLinearOrder α where
  le_refl := by intros; calculate
  le_trans := by intros; calculate
  le_antisymm := by intros; calculate
  le_total := by intros; calculate

instance : OrderedRing α where
  add_le_left_iff := by intros; calculate
  zero_lt_one := show (0 : α) < 1 by calculate
  mul_lt_mul_of_pos_left {_ _ c} h (pos : 0 < c) := by
    transfer; exact OrderedRing.mul_lt_mul_of_pos_left h pos
  mul_lt_mul_of_pos_right {_ _ c} h (pos : 0 < c) := by
    transfer; exact OrderedRing.mul_lt_mul_of_pos_right h pos

instance : LawfulOfScientific α where
  ofScientific_def {m s e} := by
    have ten : value (10 : α) = 10 := nat_eq 10
    show _ = if s then (m : α) / (10 : α) ^ e else m * (10 : α) ^ e
    cases s <;> simp only [Bool.false_eq_true, if_true, if_false] <;> transfer <;> rw [ten] <;>
      exact LawfulOfScientific.ofScientific_def

theorem exists_nat_gt (x : α) : ∃ n : Nat, x < n := ⟨((value x).floor + 1).toNat, by
  transfer
  exact lt_of_lt_of_le (Rat.lt_floor_add_one _) (Rat.intCast_le_intCast.mpr (Int.self_le_toNat _))⟩

structure Model where
  type : Type
  [field : OwnField type]

instance : Nonempty Model := ⟨@Model.mk Rat {
  power := (· ^ ·), decimal := OfScientific.ofScientific, value := id, ofValue := id
  left := by intros; rfl
  right := by intros; rfl
  zero_eq := by intros; rfl
  one_eq := by intros; rfl
  nat_eq := by intros; rfl
  int_eq := by intros; rfl
  add_eq := by intros; rfl
  sub_eq := by intros; rfl
  mul_eq := by intros; rfl
  div_eq := by intros; rfl
  neg_eq := by intros; rfl
  inv_eq := by intros; rfl
  power_eq := by intros; rfl
  decimal_eq := by intros; rfl
  le_eq := by intros; rfl
  lt_eq := by intros; rfl
  }⟩

noncomputable opaque model : Model

def Real : Type := model.type
noncomputable instance : OwnField Real := model.field

end StandIn

notation "ℝ" => StandIn.Real
export StandIn (exists_nat_gt)
macro "ring" : tactic => `(tactic| calculate)
macro "norm_num" : tactic => `(tactic| calculate)

/-- As in Mathlib, the function is applied first, and then iterated. -/
def Nat.iterate {α : Type} (f : α → α) : Nat → α → α
  | 0, a => a
  | k + 1, a => iterate f k (f a)

notation:max f "^[" n "]" => Nat.iterate f n

theorem Function.iterate_succ_apply' {α : Type} (f : α → α) (n : Nat) (x : α) :
    f^[n + 1] x = f (f^[n] x) := by
  induction n generalizing x with
  | zero => rfl
  | succ n ih => exact ih (f x)
