module
public import NewtonSchulz.Definitions.Decimals
@[expose] public section

/-! ### Numbers and intervals -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

attribute [local instance] decimals

theorem cast_pos {n : Int} (h : 0 < n) : (0 : K) < n := OrderedRing.pos_intCast_of_pos n h

theorem cast_nonneg {n : Int} (h : 0 ≤ n) : (0 : K) ≤ n := OrderedRing.nonneg_intCast_of_nonneg n h

theorem add_nonneg {a b : K} (ha : 0 ≤ a) (hb : 0 ≤ b) : 0 ≤ a + b :=
  Semiring.add_zero (0 : K) ▸ OrderedAdd.add_le_add ha hb

theorem le_of_scaled {a b c d : K} (hc : 0 < c) (hd : 0 ≤ d) (h : (b - a) * c = d) : a ≤ b :=
  OrderedAdd.sub_nonneg_iff.mp <| (Field.IsOrdered.mul_le_mul_iff_of_pos_right hc).mp <| by
    rwa [Semiring.zero_mul, h]

/-- In a field that has decimals of its own, they are the decimals of this file. -/
theorem decimals_eq [own : OfScientific K] [LawfulOfScientific K] : decimals = own := by
  refine congrArg OfScientific.mk (funext fun m => funext fun s => funext fun e => ?_)
  rw [Semiring.ofNat_eq_natCast m]
  exact (LawfulOfScientific.ofScientific_def (α := K)).symm

/-- A number as it is written, so that its `value` is the statement's literal by definition. -/
inductive Num
  | whole (n : Nat)
  | decimal (digits : Nat) (negative : Bool) (exponent : Nat)
  | neg (a : Num)
  | over (a : Num) (d : Nat)
  | plus (a b : Num)
  | times (a b : Num)

instance {n : Nat} : OfNat Num n := ⟨.whole n⟩
instance : OfScientific Num := ⟨.decimal⟩
instance : Neg Num := ⟨.neg⟩

def Num.value : Num → K
  | whole n => OfNat.ofNat n
  | decimal m s e => OfScientific.ofScientific m s e
  | neg a => -a.value
  | over a d => a.value / OfNat.ofNat d
  | plus a b => a.value + b.value
  | times a b => a.value * b.value

def Num.bottom : Num → Int
  | whole _ | decimal _ false _ => 1
  | decimal _ true e => Nat.pow 10 e
  | neg a => a.bottom
  | over a d => if d = 0 then 1 else a.bottom * d
  | plus a b | times a b => a.bottom * b.bottom

def Num.top : Num → Int
  | whole n | decimal n true _ => n
  | decimal m false e => (m * Nat.pow 10 e : Nat)
  | neg a => -a.top
  | over a d => if d = 0 then 0 else a.top
  | plus a b => a.top * b.bottom + b.top * a.bottom
  | times a b => a.top * b.top

theorem Num.bottom_pos : ∀ a : Num, 0 < a.bottom
  | whole _ | decimal _ false _ | over _ 0 => Int.one_pos
  | decimal _ true _ => Int.natCast_pos.mpr (Nat.pow_pos (by decide))
  | neg a => a.bottom_pos
  | over a (d + 1) => Int.mul_pos a.bottom_pos (Int.natCast_pos.mpr d.succ_pos)
  | plus a b | times a b => Int.mul_pos a.bottom_pos b.bottom_pos

theorem Num.top_eq (a : Num) : (a.top : K) = a.value * a.bottom := by
  have nonzero {n : Nat} (h : 0 < n) : (n : K) ≠ 0 :=
    Preorder.ne_of_gt (OrderedRing.pos_natCast_of_pos n h)
  have power (e : Nat) : (10 : K) ^ e = (Nat.pow 10 e : Nat) := by
    rw [Nat.pow_eq, Semiring.natCast_pow, Semiring.ofNat_eq_natCast]
  induction a with
  | whole n =>
    rw [top, value, bottom, Ring.intCast_natCast, Ring.intCast_one, Semiring.mul_one,
      Semiring.ofNat_eq_natCast]
  | decimal m s e =>
    cases s
    · show _ = OfNat.ofNat m * (10 : K) ^ e * _
      rw [top, bottom, power, Ring.intCast_natCast, Ring.intCast_one, Semiring.mul_one,
        Semiring.natCast_mul, Semiring.ofNat_eq_natCast m]
    · show _ = OfNat.ofNat m / (10 : K) ^ e * _
      rw [top, bottom, power, Ring.intCast_natCast, Ring.intCast_natCast,
        Field.div_mul_cancel (nonzero (n := Nat.pow 10 e) (Nat.pow_pos (by decide))),
        Semiring.ofNat_eq_natCast m]
  | neg a ih => rw [top, value, bottom, Ring.intCast_neg, ih, Ring.neg_mul]
  | over a d ih =>
    rw [top, value, bottom]
    split
    · subst d; rw [Field.div_zero, Semiring.zero_mul, Ring.intCast_zero]
    · rw [ih, Int.mul_comm, Ring.intCast_mul, Ring.intCast_natCast, Semiring.ofNat_eq_natCast d,
        ← Semiring.mul_assoc, Field.div_mul_cancel (nonzero (Nat.pos_of_ne_zero ‹_›))]
  | plus a b iha ihb | times a b iha ihb =>
    simp only [top, value, bottom, Ring.intCast_add, Ring.intCast_mul, iha, ihb]
    clear nonzero power iha ihb; grobner

def Num.int (n : Int) : Num := if 0 ≤ n then whole n.natAbs else neg (whole n.natAbs)

theorem Num.int_value (n : Int) : ((Num.int n).value : K) = n := by
  have same : (Num.int n).top = n ∧ (Num.int n).bottom = 1 := by
    unfold int; split <;> exact ⟨by simp only [top]; omega, rfl⟩
  have := (Num.int n).top_eq (K := K)
  rwa [same.1, same.2, Ring.intCast_one, Semiring.mul_one, eq_comm] at this

def Num.gap (a b : Num) : Int := b.top * a.bottom - a.top * b.bottom

theorem Num.gap_swap (a b : Num) : b.gap a = -a.gap b := (Int.neg_sub ..).symm

theorem Num.gap_eq (a b : Num) :
    (b.value - a.value) * (a.bottom * b.bottom : Int) = (a.gap b : K) := by
  simp only [gap, Ring.intCast_sub, Ring.intCast_mul, top_eq]
  grobner

theorem Num.le {a b : Num} (h : 0 ≤ a.gap b) : (a.value : K) ≤ b.value :=
  le_of_scaled (cast_pos (Int.mul_pos a.bottom_pos b.bottom_pos)) (cast_nonneg h) (gap_eq a b)

theorem Num.lt {a b : Num} (h : 0 < a.gap b) : (a.value : K) < b.value :=
  OrderedAdd.sub_pos_iff.mp <| (Field.IsOrdered.mul_lt_mul_iff_of_pos_right
    (cast_pos (Int.mul_pos a.bottom_pos b.bottom_pos))).mp <| by
      rw [Semiring.zero_mul, gap_eq]; exact cast_pos h

structure Interval where
  lo : Num
  hi : Num

def Interval.Has (I : Interval) (x : K) : Prop := I.lo.value ≤ x ∧ x ≤ I.hi.value

def Interval.Misses (I : Interval) (x : K) : Prop := x < I.lo.value ∨ I.hi.value < x

abbrev Interval.Inside (I J : Interval) : Prop := 0 ≤ J.lo.gap I.lo ∧ 0 ≤ I.hi.gap J.hi

abbrev Interval.Apart (I J : Interval) : Prop := 0 < I.hi.gap J.lo ∨ 0 < J.hi.gap I.lo

theorem Interval.Has.inside {I J : Interval} {x : K} (hx : I.Has x) (h : I.Inside J) : J.Has x :=
  ⟨le_trans (Num.le h.1) hx.1, le_trans hx.2 (Num.le h.2)⟩

theorem Interval.Has.apart {I J : Interval} {x : K} (hx : I.Has x) (h : I.Apart J) : J.Misses x :=
  h.imp (Preorder.lt_of_le_of_lt hx.2 ∘ Num.lt) fun h => Preorder.lt_of_lt_of_le (Num.lt h) hx.1

theorem Interval.Misses.not_has {I : Interval} {x : K} (h : I.Misses x) : ¬ I.Has x :=
  fun hx => h.elim (Preorder.not_ge_of_lt · hx.1) (Preorder.not_ge_of_lt · hx.2)

theorem Num.point (a : Num) : Interval.Has ⟨a, a⟩ (a.value : K) := ⟨le_refl _, le_refl _⟩

-- Only the kernel runs this. Else a failed check is run again, far more slowly, to explain it.
attribute [irreducible] Num.gap

end NewtonSchulz.Checker
