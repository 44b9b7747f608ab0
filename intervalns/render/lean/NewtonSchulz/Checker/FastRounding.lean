module
public import NewtonSchulz.Definitions.Rounding
@[expose] public section

/-! ### The same rounding in whole numbers, which the kernel runs far faster -/

namespace NewtonSchulz.Checker.Fast
open Rounding (Format Value fp32 bf16 fp16)

/-- 280 fields of 320 bits, each holding 1. -/
def ones : Nat := (2 ^ (320 * 280) - 1) / (2 ^ 320 - 1)

/-- Field `i` holds `2^300 - 2^(i+1)`, so adding `n` sets its bit 300 just if `2^(i+1) ≤ n`. -/
def offsets : Nat := ones * 2 ^ 300 - (2 ^ (321 * 280) - 1) / (2 ^ 321 - 1) * 2

/-- Counts those bits at once. The kernel takes a step for each bit in `Nat.log2`. -/
@[irreducible] def guess (n : Nat) : Nat :=
  ((((n.mul ones).add offsets).land (ones * 2 ^ 300)).mod (2 ^ 320 - 1)).shiftRight 300

noncomputable def checked (n k : Nat) : Nat := (Nat.beq (n.shiftRight k) 1).rec n.log2 k

noncomputable def log2 (n : Nat) : Nat := checked n (guess n)

theorem checked_eq (n k : Nat) : checked n k = n.log2 := by
  unfold checked
  cases h : Nat.beq (n.shiftRight k) 1
  · rfl
  · have bounds : n >>> k = 1 := Nat.eq_of_beq_eq_true h
    have pos := Nat.two_pow_pos k
    rw [Nat.shiftRight_eq_div_pow, Nat.div_eq_iff pos] at bounds
    exact ((Nat.log2_eq_iff (k := k) (by omega)).mpr (by omega)).symm

theorem log2_eq : log2 = Nat.log2 := funext fun n => checked_eq n (guess n)

/-- `v` is `n / d`. -/
def Is (v : Rat) (n : Int) (d : Nat) : Prop := 0 < d ∧ v * d = n

namespace Is
variable {v : Rat} {n : Int} {d : Nat}

theorem le (h : Is v n d) (z : Int) : z ≤ v ↔ z * d ≤ n := by
  rw [← Rat.intCast_le_intCast, Rat.intCast_mul, ← h.2]
  exact (Lean.Grind.Field.IsOrdered.mul_le_mul_iff_of_pos_right (Rat.natCast_pos.mpr h.1)).symm

theorem neg (h : Is v n d) : Is (-v) (-n) d := ⟨h.1, by rw [Rat.neg_mul, h.2, Rat.intCast_neg]⟩

theorem ge (h : Is v n d) (z : Int) : v ≤ z ↔ n ≤ z * d := by
  have := h.neg.le (-z)
  rwa [Rat.intCast_neg, Rat.neg_le_neg_iff, Int.neg_mul, Int.neg_le_neg_iff] at this

theorem times (h : Is v n d) (k : Nat) : Is (v * k) (n * k) d :=
  ⟨h.1, by rw [Rat.intCast_mul, ← h.2, Rat.intCast_natCast]; grind only⟩

theorem over (h : Is v n d) {k : Nat} (pos : 0 < k) : Is (v / k) n (d * k) :=
  ⟨Nat.mul_pos h.1 pos, by
    have := Rat.natCast_pos.mpr pos
    rw [Rat.natCast_mul, ← h.2, Rat.mul_comm d, ← Rat.mul_assoc,
      Rat.div_mul_cancel (Rat.ne_of_gt this)]⟩

theorem floor {n : Nat} (h : Is v n d) : v.floor.toNat = n / d := by
  have same (z : Int) : z ≤ v.floor ↔ z ≤ (n / d : Nat) := by
    rw [Rat.le_floor_iff, h.le, Int.natCast_ediv, Int.le_ediv_iff_mul_le (Int.natCast_pos.mpr h.1)]
  rw [Int.le_antisymm ((same _).mp (Int.le_refl _)) ((same _).mpr (Int.le_refl _))]
  rfl

theorem self (v : Rat) : Is v v.num v.den := ⟨v.den_pos, by
  have := Rat.div_mul_cancel (a := v.num) (Rat.ne_of_gt (Rat.natCast_pos.mpr v.den_pos))
  rwa [← Rat.mkRat_eq_div, Rat.mkRat_self] at this⟩

end Is

theorem two_pow (k : Nat) : (2 : Rat) ^ k = (2 ^ k : Nat) := (Rat.natCast_pow 2 k).symm

noncomputable def nearest (n d : Nat) : Nat :=
  let top := (n.mul 2).add d
  let k := top.div (d.mul 2)
  (Nat.beq (k.mul (d.mul 2)) top).rec k ((Nat.beq (k.mod 2) 1).rec k (k.sub 1))

theorem choose {α : Type} (b : Bool) (x y : α) : (b.rec x y : α) = if b then y else x := by
  cases b <;> rfl

theorem nearest_eq {v : Rat} {n d : Nat} (h : Is v n d) : Rounding.nearest v = nearest n d := by
  have half : Is (v + 1/2) (n * 2 + d : Nat) (d * 2) := ⟨by have := h.1; omega, by
    have := h.2
    simp only [Rat.intCast_natCast, Rat.natCast_add, Rat.natCast_mul, Rat.natCast_ofNat] at *
    grind only⟩
  have tie (k : Nat) : k = v + 1/2 ↔ k * (d * 2) = n * 2 + d := by
    have le := half.le k
    have ge := half.ge k
    rw [← Int.natCast_mul, Int.ofNat_le, Rat.intCast_natCast] at le ge
    rw [Nat.le_antisymm_iff, ← le, ← ge]
    exact ⟨fun h => h ▸ ⟨Rat.le_refl, Rat.le_refl⟩, fun h => Rat.le_antisymm h.1 h.2⟩
  simp only [Rounding.nearest, half.floor, tie, nearest, choose, Nat.beq_eq]
  show _ = if (n * 2 + d) / (d * 2) * (d * 2) = n * 2 + d then
    if (n * 2 + d) / (d * 2) % 2 = 1 then (n * 2 + d) / (d * 2) - 1 else (n * 2 + d) / (d * 2)
    else (n * 2 + d) / (d * 2)
  repeat' split <;> first | rfl | omega | skip

/-- Every value of a step is a multiple of `1 / unit`. -/
def unit : Nat := Nat.pow 2 149

theorem unit_pos : 0 < unit := Nat.two_pow_pos 149

def val (n : Int) : Rat := n / unit

theorem is_val (n : Int) : Is (val n) n unit :=
  ⟨unit_pos, Rat.div_mul_cancel (Rat.ne_of_gt (Rat.natCast_pos.mpr unit_pos))⟩

class Narrow (f : Format) : Prop where
  least : f.least ≤ 149

instance : Narrow fp32 := ⟨by decide⟩
instance : Narrow bf16 := ⟨by decide⟩
instance : Narrow fp16 := ⟨by decide⟩

theorem val_scaled (f : Format) [Narrow f] (n : Nat) :
    val (n * 2 ^ (149 - f.least) : Nat) = n / 2 ^ f.least := by
  have split : unit = 2 ^ (149 - f.least) * 2 ^ f.least := by
    rw [← Nat.pow_add, Nat.sub_add_cancel Narrow.least]; rfl
  have a := Rat.ne_of_gt (Rat.natCast_pos.mpr (Nat.two_pow_pos f.least))
  have b := Rat.ne_of_gt (Rat.natCast_pos.mpr (Nat.two_pow_pos (149 - f.least)))
  rw [val, split, two_pow, Rat.intCast_natCast, Rat.natCast_mul, Rat.natCast_mul,
    ← Lean.Grind.Field.div_div_left, Rat.mul_div_cancel b]

/-- Rounds `n / d`, and gives the result a sign. -/
noncomputable def roundSize (f : Format) (sign : Nat → Int) (n d : Nat) : Option Int :=
  let units := n.mul (Nat.pow 2 f.least)
  let gap := Nat.pow 2 ((log2 (units.div d)).succ.sub f.bits)
  let rounded := (nearest units (d.mul gap)).mul gap
  (Nat.ble (Nat.pow 2 (f.least.add f.top)) rounded).rec
    (some (sign (rounded.mul (Nat.pow 2 (Nat.sub 149 f.least))))) none

theorem roundSize_eq (f : Format) [Narrow f] {v : Rat} {n d : Nat} (h : Is v n d)
    (sign : Nat → Int) (g : Rat → Rat) (same : ∀ n : Nat, g (val n) = val (sign n)) :
    (f.roundSize v).map g = (roundSize f sign n d).map val := by
  have units : Is (v * 2 ^ f.least) (n * 2 ^ f.least : Nat) d := two_pow _ ▸ h.times _
  simp only [Format.roundSize, units.floor, nearest_eq (units.over (Nat.two_pow_pos _)), roundSize,
    choose, log2_eq, Nat.ble_eq, Nat.mul_eq, Nat.pow_eq, Nat.add_eq, Nat.sub_eq,
    Nat.succ_eq_add_one, show ∀ a b : Nat, a.div b = a / b from fun _ _ => rfl, ← Nat.not_lt,
    ite_not]
  split
  · rw [Option.map_some, Option.map_some, ← same, val_scaled]
  · rfl

noncomputable def round (f : Format) (n : Int) (d : Nat) : Option Int :=
  n.rec (fun n => roundSize f .ofNat n d) fun n => roundSize f .negOfNat n.succ d

theorem round_eq (f : Format) [Narrow f] {v : Rat} {n : Int} {d : Nat} (h : Is v n d) :
    f.round v = (round f n d).map val := by
  have sign : v < 0 ↔ n < 0 := by
    rw [← Rat.not_le, ← Rat.intCast_zero, h.le, Int.zero_mul, Int.not_le]
  simp only [Format.round, sign]
  cases n with
  | ofNat n =>
    rw [if_neg ((Int.not_lt (a := .ofNat n)).mpr (Int.natCast_nonneg n)),
      ← Option.map_id_apply (x := f.roundSize v)]
    exact roundSize_eq f h _ _ fun _ => rfl
  | negSucc n =>
    rw [if_pos (Int.negSucc_lt_zero n)]
    refine roundSize_eq f (n := n + 1) h.neg _ _ fun n => ?_
    rw [Int.negOfNat_eq, val, val, Rat.intCast_neg, Rat.div_def, Rat.div_def, Rat.neg_mul]
    rfl

end NewtonSchulz.Checker.Fast
