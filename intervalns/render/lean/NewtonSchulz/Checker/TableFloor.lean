module
public import NewtonSchulz.Checker.OddRows
public import NewtonSchulz.Checker.Outputs
@[expose] public section

/-! ### No table does better

If the outputs hold `least * s` and `most * s`, they hold a multiple of the next step's points.
A weighted sum of any row on those points is 0, so two averages of its values have a known ratio. -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

/-- Weights and points. The two sums agree for every odd power below `2 * terms`. -/
structure Balance where
  (terms top : Nat)
  (heavy light : List (Nat × Nat))

def moment (power : Nat) : List (Nat × Nat) → Nat
  | [] => 0
  | (w, x) :: rest => w * x ^ power + moment power rest

def weighted (g : K → K) : List (Nat × Nat) → K
  | [] => 0
  | (w, x) :: rest => w * g x + weighted g rest

theorem balanced {a b : List (Nat × Nat)} (s : K) (row : List K) (i : Nat)
    (h : ∀ j < i + row.length, moment (2 * j + 1) a = moment (2 * j + 1) b) :
    weighted (fun x => x ^ (2 * i) * applyRow row (x * s)) a =
      weighted (fun x => x ^ (2 * i) * applyRow row (x * s)) b := by
  induction row generalizing i with
  | nil =>
    have zero (l) : weighted (fun _ : K => 0) l = 0 := by
      induction l <;> simp only [weighted, Semiring.mul_zero, Semiring.add_zero, *]
    simp only [applyRow, Semiring.mul_zero, zero]
  | cons c rest ih =>
    have split (l) : weighted (fun x => x ^ (2 * i) * applyRow (c :: rest) (x * s)) l =
        c * s * (moment (2 * i + 1) l : Nat) +
          s ^ 2 * weighted (fun x => x ^ (2 * (i + 1)) * applyRow rest (x * s)) l := by
      clear ih h
      induction l with
      | nil => simp only [weighted, moment, Semiring.natCast_zero]; grobner
      | cons pair l ih =>
        rw [weighted, weighted, ih, moment, applyRow]
        simp only [Semiring.natCast_add, Semiring.natCast_mul, Semiring.natCast_pow,
          Nat.mul_add, Semiring.pow_add]
        generalize (pair.2 : K) ^ (2 * i) = power
        clear ih; grobner
    rw [split, split, h i (Nat.lt_add_of_pos_right (Nat.succ_pos _)),
      ih (i + 1) fun j hj => h j (by rw [List.length_cons]; omega)]

variable {S : K → Prop}

theorem Gapless.scaled (h : Gapless S) {a b t s : K} (ha : Near S (a * s)) (hb : Near S (b * s))
    (left : a ≤ t) (right : t ≤ b) : Near S (t * s) :=
  (le_total (a := 0) (b := s)).elim
    (fun sign => h.between ha hb (OrderedRing.mul_le_mul_of_nonneg_right left sign)
      (OrderedRing.mul_le_mul_of_nonneg_right right sign))
    fun sign => h.between hb ha (OrderedRing.mul_le_mul_of_nonpos_right right sign)
      (OrderedRing.mul_le_mul_of_nonpos_right left sign)

theorem Gapless.mix (h : Gapless S) {x y u v : K} (hx : Near S x) (hy : Near S y) (hu : 0 ≤ u)
    (hv : 0 ≤ v) : ∃ z, Near S z ∧ u * x + v * y = (u + v) * z := by
  rcases PartialOrder.le_iff_lt_or_eq.mp (add_nonneg hu hv) with pos | zero
  · have cancel := Field.mul_inv_cancel (Preorder.ne_of_gt pos)
    generalize (u + v)⁻¹ = w at cancel
    have same : u * x + v * y = (u + v) * ((u * x + v * y) * w) := by grobner
    generalize (u * x + v * y) * w = z at same
    clear cancel
    have between {x y u v : K} (hu : 0 ≤ u) (hv : 0 ≤ v) (pos : 0 < u + v) (order : x ≤ y)
        (same : u * x + v * y = (u + v) * z) : x ≤ z ∧ z ≤ y :=
      have gap := OrderedAdd.sub_nonneg_iff.mpr order
      ⟨le_of_scaled pos (OrderedRing.mul_nonneg hv gap) (by grobner),
        le_of_scaled pos (OrderedRing.mul_nonneg hu gap) (by grobner)⟩
    refine ⟨z, ?_, same⟩
    rcases le_total (a := x) (b := y) with order | order
    · exact (between hu hv pos order same).elim (h.between hx hy)
    · rw [Semiring.add_comm u] at pos same
      exact (between hv hu pos order ((Semiring.add_comm ..).trans same)).elim (h.between hy hx)
  · obtain ⟨rfl, rfl⟩ : u = 0 ∧ v = 0 := by grind only
    exact ⟨x, hx, by grobner⟩

theorem Gapless.average (h : Gapless S) {g : K → K} {any : K} (some : Near S any)
    (l : List (Nat × Nat)) (all : ∀ pair ∈ l, Near S (g pair.2)) :
    ∃ z, Near S z ∧ weighted g l = (moment 0 l : Nat) * z := by
  induction l with
  | nil => exact ⟨any, some, by rw [weighted, moment, Semiring.natCast_zero, Semiring.zero_mul]⟩
  | cons pair l ih =>
    have ⟨_, near, same⟩ := ih fun pair h => all pair (.tail _ h)
    rw [weighted, moment, same, Nat.pow_zero, Nat.mul_one, Semiring.natCast_add]
    exact h.mix (all pair (.head _)) near OrderedRing.natCast_nonneg OrderedRing.natCast_nonneg

def HasRatio (S : K → Prop) (least most : Nat) : Prop :=
  0 < most ∧ ∃ s : K, Near S (least * s) ∧ Near S (most * s)

abbrev Balance.Fits (b : Balance) (least most : Nat) : Prop :=
  0 < b.top ∧ 0 < moment 0 b.heavy ∧
    (∀ pair ∈ b.heavy ++ b.light, least * b.top ≤ most * pair.2 ∧ pair.2 ≤ b.top) ∧
    ∀ j ∈ List.range b.terms, moment (2 * j + 1) b.heavy = moment (2 * j + 1) b.light

theorem Balance.step {b : Balance} {least most : Nat} (fits : b.Fits least most)
    (archimedean : IsArchimedean K) (gapless : Gapless S) (ratio : HasRatio S least most)
    (row : List K) (terms : row.length = b.terms) :
    HasRatio (Image (applyRow row) S) (moment 0 b.light) (moment 0 b.heavy) := by
  have ⟨top, heavy, points, moments⟩ := fits
  have ⟨_, s, low, high⟩ := ratio
  have top := OrderedRing.pos_natCast_of_pos (R := K) _ top
  have near (pair) (h : pair ∈ b.heavy ++ b.light) :
      Near (Image (applyRow row) S) (applyRow row (pair.2 * (most * (b.top : K)⁻¹ * s))) := by
    have left := OrderedRing.natCast_le_natCast_of_le (R := K) _ _ (points pair h).1
    have right := OrderedRing.natCast_le_natCast_of_le (R := K) _ _
      (Nat.mul_le_mul_left most (points pair h).2)
    rw [Semiring.natCast_mul, Semiring.natCast_mul] at left right
    rw [← Semiring.mul_assoc, ← Semiring.mul_assoc, CommSemiring.mul_comm (pair.2 : K)]
    exact (gapless.scaled low high ((Field.IsOrdered.le_mul_inv_iff_mul_le _ _ top).mpr left)
      (LinearOrder.le_of_not_lt fun h => Preorder.not_ge_of_lt
        ((Field.IsOrdered.lt_mul_inv_iff_mul_lt _ _ top).mp h) right)).image (.applyRow row)
  generalize most * (b.top : K)⁻¹ * s = scale at near
  have average := (gapless.image archimedean (.applyRow row)).average
    (g := fun x => applyRow row (x * scale)) (low.image (.applyRow row))
  have ⟨x, hx, sum_heavy⟩ := average b.heavy fun pair h => near pair (List.mem_append_left _ h)
  have ⟨y, hy, sum_light⟩ := average b.light fun pair h => near pair (List.mem_append_right _ h)
  have same := balanced scale row 0 fun j hj => moments j (List.mem_range.mpr (by omega))
  simp only [Nat.mul_zero, Semiring.pow_zero, Semiring.one_mul, sum_heavy, sum_light] at same
  have cancel := Field.mul_inv_cancel (Preorder.ne_of_gt
    (OrderedRing.pos_natCast_of_pos (R := K) _ heavy))
  refine ⟨heavy, y * ((moment 0 b.heavy : Nat) : K)⁻¹, ?_, ?_⟩
  · rwa [← Semiring.mul_assoc, ← same, CommSemiring.mul_comm _ x, Semiring.mul_assoc, cancel,
      Semiring.mul_one]
  · rwa [CommSemiring.mul_left_comm, cancel, Semiring.mul_one]

def floorHolds (delta : Num) : Nat → Nat → List Balance → Bool
  | least, most, [] =>
    0 ≤ (delta.times (.plus (.whole most) (.whole least))).gap
      (.plus (.whole most) (.neg (.whole least)))
  | least, most, b :: rest =>
    b.Fits least most && floorHolds delta (moment 0 b.light) (moment 0 b.heavy) rest

theorem floor_of_ratio (archimedean : IsArchimedean K) {delta : Num} {δ : K} (steps : List Balance)
    {least most : Nat} (h : floorHolds delta least most steps) (gapless : Gapless S)
    (ratio : HasRatio S least most) (rows : List (List K))
    (shape : rows.map List.length = steps.map Balance.terms)
    (band : ∀ x, S x → 1 - δ ≤ applyRows rows x ∧ applyRows rows x ≤ 1 + δ) : delta.value ≤ δ := by
  induction steps generalizing S least most rows with
  | nil =>
    obtain rfl := List.map_eq_nil_iff.mp shape
    have ⟨pos, s, low, high⟩ := ratio
    have bound := Num.le (K := K) (of_decide_eq_true h)
    simp only [Num.value, Semiring.ofNat_eq_natCast] at bound
    have pos := OrderedRing.pos_natCast_of_pos (R := K) _ pos
    have sign := OrderedRing.natCast_nonneg (R := K) (a := least)
    have left := OrderedRing.mul_le_mul_of_nonneg_left (low.inside band).1 (le_of_lt pos)
    have right := OrderedRing.mul_le_mul_of_nonneg_left (high.inside band).2 sign
    generalize (least : K) = a, (most : K) = b at bound pos sign left right
    clear band h shape ratio low high
    exact (Field.IsOrdered.mul_le_mul_iff_of_pos_right (c := b + a) (by grind only)).mp
      (by grind only)
  | cons b steps ih =>
    obtain ⟨row, rows, rfl, terms, shape⟩ := List.map_eq_cons_iff.mp shape
    have h := Bool.and_eq_true_iff.mp h
    exact ih h.2 (gapless.image archimedean (.applyRow row))
      (Balance.step (of_decide_eq_true h.1) archimedean gapless ratio row terms) rows shape
      fun _ ⟨x, hx, same⟩ => same ▸ band x hx

theorem table_floor (archimedean : IsArchimedean K) (I : Interval) (delta s : Num)
    (least most : Nat) (steps : List Balance)
    (h : 0 < most ∧ floorHolds delta least most steps ∧
      ∀ n ∈ [least, most], Interval.Inside ⟨.times (.whole n) s, .times (.whole n) s⟩ I)
    (rows : List (List K)) (shape : rows.map List.length = steps.map Balance.terms) (δ : K)
    (band : ∀ σ, I.lo.value ≤ σ → σ ≤ I.hi.value →
      1 - δ ≤ applyRows rows σ ∧ applyRows rows σ ≤ 1 + δ) : delta.value ≤ δ :=
  have near (n : Nat) (hn : n ∈ [least, most]) : Near I.Has ((n : K) * s.value) :=
    Semiring.ofNat_eq_natCast (α := K) n ▸ .self ((Num.point _).inside (h.2.2 n hn))
  floor_of_ratio archimedean steps h.2.1 I.gapless
    ⟨h.1, _, near _ (.head _), near _ (.tail _ (.head _))⟩ rows shape fun x hx => band x hx.1 hx.2

attribute [irreducible] floorHolds

end NewtonSchulz.Checker
