module
public import NewtonSchulz.Definitions.Limit
public import NewtonSchulz.Checker.Chains
public import NewtonSchulz.Checker.Growth
public import NewtonSchulz.Checker.Sizes
public import NewtonSchulz.Checker.Slopes
@[expose] public section

/-! ### Orbits that tend to 1 -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

/-- Every orbit of `g` from `I` tends to 1. -/
def Settles (K : Type _) [Lean.Grind.Field K] [LE K] [LT K] (g : Row) (I : Interval) : Prop :=
  ∀ y : Nat → K, (∀ k, y (k + 1) = g.value (y k)) → I.Has (y 0) → TendsToOne y

theorem tends_of_tail {x : Nat → K} (m : Nat) (h : TendsToOne fun k => x (m + k)) :
    TendsToOne x := fun ε pos =>
  have ⟨N, h⟩ := h ε pos
  ⟨m + N, fun k hk => Nat.add_sub_cancel' (show m ≤ k by omega) ▸ h (k - m) (by omega)⟩

theorem tends_of_shrinking (archimedean : IsArchimedean K) {y : Nat → K} {c : K} (hc : c < 1)
    (shrinks : ∀ k, size (y (k + 1) - 1) ≤ c * size (y k - 1)) : TendsToOne y := fun ε pos => by
  have gain := OrderedAdd.sub_pos_iff.mpr hc
  have ⟨N, near⟩ : ∃ N, size (y N - 1) < ε := Classical.byContradiction fun never => by
    have far (k : Nat) : ε ≤ size (y k - 1) := LinearOrder.le_of_not_lt (never ⟨k, ·⟩)
    have ⟨k, negative⟩ := unbounded archimedean (u := fun k => -size (y k - 1))
      (OrderedRing.mul_pos gain pos) (B := 0) fun k => by
        have := OrderedRing.mul_le_mul_of_nonneg_left (far k) (le_of_lt gain)
        have := shrinks k
        clear far never shrinks; grind only
    exact Preorder.not_ge_of_lt (OrderedAdd.neg_pos_iff.mp negative) (size_nonneg _)
  refine ⟨N, fun k hk => ?_⟩
  have near : size (y k - 1) < ε := by
    induction hk with
    | refl => exact near
    | @step k _ ih =>
      have := OrderedRing.mul_le_mul_of_nonneg_right (le_of_lt hc) (size_nonneg (y k - 1))
      rw [Semiring.one_mul] at this
      exact Preorder.lt_of_le_of_lt (le_trans (shrinks k) this) ih
  have := size_cases (y k - 1)
  clear shrinks; grind only

def around (radius : Num) : Interval := ⟨.plus 1 radius.neg, .plus 1 radius⟩

theorem contracts (archimedean : IsArchimedean K) (g : Row) (s : Slope) (radius c : Num)
    (h : s.shows g 1 (around radius) ∧ s.link.image.Inside ⟨c.neg, c⟩ ∧ 0 < c.gap 1) :
    Settles K g (around radius) := fun y step start => by
  have small : (c.value : K) < 1 := Num.lt h.2.2
  have has (t : K) : (around radius).Has t ↔ size (t - 1) ≤ radius.value := by
    rw [size_le]
    show 1 + -radius.value ≤ t ∧ t ≤ 1 + radius.value ↔ _
    clear h step start; grind only
  have shrinks (t : K) (ht : (around radius).Has t) :
      size (g.value t - 1) ≤ c.value * size (t - 1) := by
    have ⟨_, slope, same⟩ := Slope.sound h.1 ht
    exact same ▸ size_mul_le (size_le.mpr (slope.inside h.2.1)) (le_refl _)
  have stays (k : Nat) : (around radius).Has (y k) := by
    induction k with
    | zero => exact start
    | succ k ih =>
      have := OrderedRing.mul_le_mul_of_nonneg_right (le_of_lt small) (size_nonneg (y k - 1))
      rw [Semiring.one_mul] at this
      exact (has _).mpr (step k ▸ le_trans (shrinks _ ih) (le_trans this ((has _).mp ih)))
  exact tends_of_shrinking archimedean small fun k => step k ▸ shrinks _ (stays k)

namespace Chain
variable {c : Chain} {x : Nat → K}

/-- From step `m` on, every step applies the row of step `m`. -/
def Ends (c : Chain) (m : Nat) : Prop := ∀ k, c.plan.index (m + k) = c.plan.index m

theorem Ends.tail {m : Nat} (e : c.Ends m) (o : Exact c.rows c.plan.index x) (k : Nat) :
    x (m + (k + 1)) = (c.row m).value (x (m + k)) := by rw [row, ← e k]; exact o _

theorem Valid.tends (v : c.Valid) (plain : c.widen = fun _ I => I) (ends : c.Ends c.plan.length)
    {I : Interval} (settles : Settles K (c.row c.plan.length) I)
    (h : (c.interval c.plan.length).Inside I) (o : Exact c.rows c.plan.index x)
    (start : c.start.Has (x 0)) : TendsToOne x :=
  have arrives := (v.walk start).reaches _ (Nat.le_refl _) (o.allowed plain _)
  tends_of_tail _ (settles _ (ends.tail o) (arrives.inside h))

/-- Whether step `k` keeps its inputs positive. -/
noncomputable def keepsSign (c : Chain) (ratios : Pages Slope) (k : Nat) : Bool :=
  let s := ratios.get k ⟨.term 1 1, [], ⟨0, 0⟩, none⟩
  s.shows (c.row k) 0 (c.interval k) && 0 < Num.gap 0 s.link.image.lo

theorem Valid.positive (v : c.Valid) (plain : c.widen = fun _ I => I) {ratios : Pages Slope}
    (signs : Passes (c.keepsSign ratios) c.plan.length) (o : Exact c.rows c.plan.index x)
    (start : c.start.Has (x 0)) (pos : 0 < x 0) :
    Walk c.plan fun i k => (c.interval i).Has (x k) ∧ 0 < x k where
  repeats := v.repeats
  start := ⟨start, pos⟩
  closes _ h := ⟨h.1.inside v.closes, h.2⟩
  step i hi k alike same h := by
    refine ⟨(v.walk start).step i hi k alike same (fun _ => h.1) (o.allowed plain _), ?_⟩
    have ⟨shows, above⟩ := Bool.and_eq_true_iff.mp (signs i hi)
    have ⟨r, has, ratio⟩ := Slope.sound shows h.1
    have pos := OrderedRing.mul_pos
      (Preorder.lt_of_lt_of_le (Num.lt (a := 0) (of_decide_eq_true above)) has.1) h.2
    have cancel (t : K) : t - 0 = t := by grobner
    rwa [o k, same, ← cancel (Row.value ..), ← row, ratio, cancel]

end Chain

/-- An orbit that stays positive grows until it is at least `floor`. -/
theorem rises (archimedean : IsArchimedean K) {g : Row} {s : Slope} {floor : Num} {y : Nat → K}
    (h : s.shows g 0 ⟨0, floor⟩ ∧ 0 < Num.gap 1 s.link.image.lo)
    (step : ∀ k, y (k + 1) = g.value (y k)) (pos : ∀ k, 0 < y k) : ∃ k, floor.value ≤ y k :=
  Classical.byContradiction fun never => by
    have low (k : Nat) : y k < floor.value := LinearOrder.lt_of_not_le (never ⟨k, ·⟩)
    have gain : (0 : K) < s.link.image.lo.value - 1 := OrderedAdd.sub_pos_iff.mpr (Num.lt h.2)
    have grows (k : Nat) (hk : y 0 ≤ y k) :
        y k + (s.link.image.lo.value - 1) * y 0 ≤ y (k + 1) := by
      have ⟨r, has, ratio⟩ := Slope.sound h.1 (x := y k) ⟨le_of_lt (pos k), le_of_lt (low k)⟩
      have := OrderedRing.mul_le_mul_of_nonneg_right has.1 (le_of_lt (pos k))
      have := OrderedRing.mul_le_mul_of_nonneg_left hk (le_of_lt gain)
      rw [step]; clear never low step pos h has; grind only
    have gain := OrderedRing.mul_pos gain (pos 0)
    have above (k : Nat) : y 0 ≤ y k := by
      induction k with
      | zero => exact le_refl _
      | succ k ih => have := grows k ih; clear never low step pos h grows; grind only
    have ⟨k, high⟩ := unbounded archimedean gain (fun k => grows k (above k)) floor.value
    exact Preorder.not_gt_of_lt high (low k)

theorem Chain.Valid.tends_from_zero {c : Chain} {x : Nat → K} (v : c.Valid)
    (archimedean : IsArchimedean K) (plain : c.widen = fun _ I => I) (ends : c.Ends c.plan.entry)
    {ratios : Pages Slope} (signs : Passes (c.keepsSign ratios) c.plan.length) (s : Slope)
    {I : Interval} (settles : Settles K (c.row c.plan.entry) I)
    (h : (s.shows (c.row c.plan.entry) 0 ⟨0, I.lo⟩ ∧ 0 < Num.gap 1 s.link.image.lo) ∧
      0 ≤ (c.interval c.plan.entry).hi.gap I.hi ∧ c.plan.period = 1 ∧ 1 ≤ c.plan.length)
    (o : Exact c.rows c.plan.index x) (start : c.start.Has (x 0)) (pos : 0 < x 0) :
    TendsToOne x := by
  obtain ⟨growth, top, period, length⟩ := h
  have late (k : Nat) := (v.positive plain signs o start pos).returns (by omega) k 0 (Nat.zero_le _)
  simp only [period, Nat.one_mul, Nat.add_zero] at late
  have ⟨n, high⟩ := rises archimedean (y := fun k => x (c.plan.entry + k)) growth (ends.tail o)
    fun k => (late k).2
  exact tends_of_tail c.plan.entry <| tends_of_tail n <|
    settles _ (fun k => ends.tail o (n + k)) ⟨high, le_trans (late n).1.2 (Num.le top)⟩

end NewtonSchulz.Checker
