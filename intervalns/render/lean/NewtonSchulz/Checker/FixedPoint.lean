module
public import NewtonSchulz.Checker.Integers
public import NewtonSchulz.Checker.Numbers
@[expose] public section

/-! ### Intervals whose ends are multiples of `2^-bits` -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def fix (bits : Nat) (n : Int) : K := n * ((2 ^ bits : Nat) : K)⁻¹

variable {bits : Nat} {m n : Int} {x y : K}

theorem unit_pos (bits : Nat) : (0 : K) < (2 ^ bits : Nat) :=
  OrderedRing.pos_natCast_of_pos _ (Nat.two_pow_pos bits)

theorem fix_le : (fix bits m : K) ≤ fix bits n ↔ m ≤ n := by
  rw [fix, fix,
    Field.IsOrdered.mul_le_mul_iff_of_pos_right (Field.IsOrdered.inv_pos_iff.mpr (unit_pos bits))]
  refine ⟨OrderedRing.le_of_intCast_le_intCast _ _, fun h => OrderedAdd.sub_nonneg_iff.mp ?_⟩
  exact Ring.intCast_sub (α := K) .. ▸ cast_nonneg (Int.sub_nonneg.mpr h)

theorem fix_zero : (fix bits 0 : K) = 0 := by rw [fix, Ring.intCast_zero, Semiring.zero_mul]

theorem fix_neg : (fix bits (-n) : K) = -fix bits n := by
  rw [fix, fix, Ring.intCast_neg, Ring.neg_mul]

theorem fix_nonneg (n : Nat) : (0 : K) ≤ fix bits n :=
  fix_zero (K := K) (bits := bits) ▸ fix_le.mpr (Int.natCast_nonneg n)

def Num.fixed (bits : Nat) (n : Int) : Num := .over (.int n) (2 ^ bits)

theorem Num.fixed_value : ((Num.fixed bits n).value : K) = fix bits n := by
  rw [fixed, value, int_value, Semiring.ofNat_eq_natCast, Field.div_eq_mul_inv, fix]

noncomputable section

/-- The product, rounded down. -/
def down (bits m : Nat) (z : Int) : Int := z.rec (fun n => .ofNat ((m.mul n).shiftRight bits))
  fun n => (m.beq 0).rec (.negSucc (((m.mul n.succ).sub 1).shiftRight bits)) (.ofNat 0)

def imin (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.sub (m.sub n))) .negSucc)
  fun m => b.rec (fun _ => .negSucc m) fun n => .negSucc (m.add (n.sub m))

/-- The least product of `a` with a number from `lo` to `-high`. -/
def lower (bits : Nat) (a lo high : Int) : Int :=
  a.rec (fun m => down bits m lo) fun m => down bits m.succ high

def lowest (bits : Nat) (a a' b b' : Int) : Int := b.rec (fun _ => lower bits a b b') fun _ =>
  b'.rec (fun _ => lower bits a' b' b) fun _ => imin (lower bits a b b') (lower bits a' b' b)

end

theorem down_le (m : Nat) (z : Int) : (fix bits (down bits m z) : K) ≤ fix bits m * fix bits z := by
  have same : down bits m z = (m * z) >>> bits := by
    cases z with
    | ofNat n => rfl
    | negSucc n => cases m with
      | zero => rw [Int.natCast_zero, Int.zero_mul, Int.zero_shiftRight]; rfl
      | succ m => rfl
  have floor := (fix_le (K := K) (bits := bits)).mpr
    (Int.ediv_mul_le (m * z) (Int.natCast_ne_zero.mpr (Nat.ne_of_gt (Nat.two_pow_pos bits))))
  have floor := OrderedRing.mul_le_mul_of_nonneg_right floor
    (le_of_lt (Field.IsOrdered.inv_pos_iff.mpr (unit_pos bits)))
  have cancel := Field.mul_inv_cancel (Preorder.ne_of_gt (unit_pos (K := K) bits))
  rw [same, Int.shiftRight_eq_div_pow]
  simp only [fix, Ring.intCast_mul, Ring.intCast_natCast (2 ^ bits)] at floor ⊢
  rw [Semiring.mul_assoc _ ((2 ^ bits : Nat) : K), cancel, Semiring.mul_one] at floor
  generalize ((2 ^ bits : Nat) : K)⁻¹ = u, ((m : Int) : K) = a at floor
  exact le_trans floor (le_of_eq (by clear floor cancel same; grobner))

theorem imin_le (a b : Int) : imin a b ≤ a ∧ imin a b ≤ b := by
  cases a <;> cases b <;> simp only [imin, Nat.sub_eq, Nat.add_eq, Int.ofNat_eq_natCast] <;> omega

/-- The numbers from `lo` to `-high`. So every end is rounded down. -/
structure Pair where
  (lo high : Int)

def Pair.Has (p : Pair) (bits : Nat) (x : K) : Prop := fix bits p.lo ≤ x ∧ fix bits p.high ≤ -x

theorem Pair.Has.neg {p : Pair} (h : p.Has bits x) : Pair.Has ⟨p.high, p.lo⟩ bits (-x) :=
  ⟨h.2, (AddCommGroup.neg_neg x).symm ▸ h.1⟩

theorem lower_le {a : Int} {q : Pair} (hx : fix bits a ≤ x) (hy : q.Has bits y) (sign : 0 ≤ y) :
    fix bits (lower bits a q.lo q.high) ≤ x * y := by
  refine le_trans ?_ (OrderedRing.mul_le_mul_of_nonneg_right hx sign)
  cases a with
  | ofNat m =>
    exact le_trans (down_le m _) (OrderedRing.mul_le_mul_of_nonneg_left hy.1 (fix_nonneg m))
  | negSucc m =>
    rw [show Int.negSucc m = -(m.succ : Nat) from rfl, fix_neg, Ring.neg_mul, ← Ring.mul_neg]
    exact le_trans (down_le m.succ _) (OrderedRing.mul_le_mul_of_nonneg_left hy.2 (fix_nonneg _))

theorem lowest_le {p q : Pair} (hx : p.Has bits x) (hy : q.Has bits y) :
    fix bits (lowest bits p.lo p.high q.lo q.high) ≤ x * y := by
  have up := lower_le hx.1 hy
  have down := lower_le hx.2 hy.neg
  rw [Ring.neg_mul, Ring.mul_neg, AddCommGroup.neg_neg] at down
  match q with
  | ⟨.ofNat n, _⟩ => exact up (le_trans (fix_nonneg n) hy.1)
  | ⟨.negSucc _, .ofNat n⟩ => exact down (le_trans (fix_nonneg n) hy.2)
  | ⟨.negSucc _, .negSucc _⟩ =>
    exact (le_total (a := 0) (b := y)).elim (fun h => le_trans (fix_le.mpr (imin_le ..).1) (up h))
      fun h => le_trans (fix_le.mpr (imin_le ..).2) (down (OrderedAdd.neg_nonneg_iff.mpr h))

noncomputable def Pair.times (bits : Nat) (p q : Pair) : Pair :=
  p.rec fun a a' => q.rec fun b b' => ⟨lowest bits a a' b b', lowest bits a' a b b'⟩

noncomputable def Pair.plus (p q : Pair) : Pair :=
  p.rec fun a a' => q.rec fun b b' => ⟨iadd a b, iadd a' b'⟩

theorem Pair.Has.times {p q : Pair} (hx : p.Has bits x) (hy : q.Has bits y) :
    (p.times bits q).Has bits (x * y) :=
  ⟨lowest_le hx hy, Ring.neg_mul x y ▸ lowest_le hx.neg hy⟩

theorem Pair.Has.plus {p q : Pair} (hx : p.Has bits x) (hy : q.Has bits y) :
    (p.plus q).Has bits (x + y) := by
  have sum (m n : Int) : (fix bits (iadd m n) : K) = fix bits m + fix bits n := by
    simp only [fix, iadd_eq, Ring.intCast_add, Semiring.right_distrib]
  show fix bits (iadd p.lo q.lo) ≤ _ ∧ fix bits (iadd p.high q.high) ≤ _
  rw [sum, sum, AddCommGroup.neg_add]
  exact ⟨OrderedAdd.add_le_add hx.1 hy.1, OrderedAdd.add_le_add hx.2 hy.2⟩

abbrev Pair.Covers (p : Pair) (bits : Nat) (I : Interval) : Prop :=
  I.Inside ⟨.fixed bits p.lo, .neg (.fixed bits p.high)⟩

theorem Pair.Covers.has {p : Pair} {I : Interval} (h : p.Covers bits I) (hx : I.Has x) :
    p.Has bits x := by
  have has := hx.inside h
  rw [Interval.Has, Num.value, Num.fixed_value, Num.fixed_value] at has
  exact ⟨has.1, OrderedAdd.le_neg_iff.mp has.2⟩

end NewtonSchulz.Checker
