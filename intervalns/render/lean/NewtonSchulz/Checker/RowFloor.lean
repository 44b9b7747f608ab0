module
public import NewtonSchulz.Checker.Boxes
@[expose] public section

/-! ### No single row does better: a tree of boxes covers every row within the cap -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

inductive Tree
  | leaf (points : List Nat)
  | split (axis : Nat) (lower upper : Tree)

def Pair.middle (p : Pair) : Int := (p.lo - p.high) / 2

noncomputable def changed (f : Pair → Pair) (box : List Pair) : Nat → List Pair :=
  box.rec (fun _ => []) fun p rest later axis => axis.rec (f p :: rest) fun k _ => p :: later k

noncomputable def lowerHalf := changed fun p => ⟨p.lo, -p.middle⟩
noncomputable def upperHalf := changed fun p => ⟨p.middle, p.high⟩

theorem changed_eq (f : Pair → Pair) (box : List Pair) (axis : Nat) :
    changed f box axis = box.modify axis f := by
  induction box generalizing axis with
  | nil => exact (List.modify_nil ..).symm
  | cons p rest ih => cases axis <;> first | rfl | exact congrArg (p :: ·) (ih _)

/-- No good row is in the box. -/
def Search.Clears (c : Search) (K : Type _) [Lean.Grind.Field K] [LE K] [LT K] (box : List Pair) :=
  ∀ (d s : Nat → K) S, c.Good d s S → box.length = c.shifts.length → ¬ Holds c.bits box d

theorem Search.Clears.split {c : Search} {box : List Pair} (axis : Nat)
    (lower : c.Clears K (lowerHalf box axis)) (upper : c.Clears K (upperHalf box axis)) :
    c.Clears K box := fun d s S g length has => by
  have half (f : Pair → Pair) (h : ∀ p, box[axis]? = some p → (f p).Has c.bits (d axis)) :
      ¬ c.Clears K (changed f box axis) := fun clears => by
    rw [changed_eq] at clears
    refine clears d s S g ((List.length_modify ..).trans length) fun i q found => ?_
    rw [List.getElem?_modify] at found
    obtain ⟨p, old, rfl⟩ := Option.map_eq_some_iff.mp found
    split
    · subst i; exact h p old
    · exact has i p old
  cases found : box[axis]? with
  | none => exact half _ (fun _ h => nomatch found.symm.trans h) lower
  | some p =>
    have ⟨lo, high⟩ := has axis p found
    rcases le_total (a := d axis) (b := fix c.bits p.middle) with side | side
    · refine half _ (fun _ h => Option.some.inj (found.symm.trans h) ▸ ⟨lo, ?_⟩) lower
      rw [fix_neg]
      exact OrderedAdd.neg_le_iff.mp ((AddCommGroup.neg_neg (d axis)).symm ▸ side)
    · exact half _ (fun _ h => Option.some.inj (found.symm.trans h) ▸ ⟨side, high⟩) upper

noncomputable def Search.refutes (c : Search) (tree : Tree) : List Pair → Bool :=
  tree.rec (fun points box => c.fails box points c.steps c.lo c.hi)
    fun axis _ _ lower upper box => lower (lowerHalf box axis) && upper (upperHalf box axis)

theorem Search.clears {c : Search} {box : List Pair} (tree : Tree) (h : c.refutes tree box) :
    c.Clears K box := by
  induction tree generalizing box with
  | leaf points =>
    exact fun d s S g length has =>
      g.survives has length points _ 0 (Nat.zero_add _) g.gapless _ _ g.start h
  | split axis _ _ lower upper =>
    have h := Bool.and_eq_true_iff.mp h
    exact .split axis (lower h.1) (upper h.2)

def sizesAt (p : K → K) (I : Interval) : Nat → K → Prop
  | 0 => I.Has
  | k + 1 => Image size (Image p (sizesAt p I k))

def squareAt (nodes : List Num) (i : Nat) : Num := (nodes.getD i 0).times (nodes.getD i 0)

theorem size_near_one {x δ : K} (h : 1 - δ ≤ x ∧ x ≤ 1 + δ) : 1 - δ ≤ size x ∧ size x ≤ 1 + δ := by
  have := size_cases x; grind only

theorem strictly_near_one {x δ D a b : K} (better : δ < D) (h : 1 - δ ≤ x ∧ x ≤ 1 + δ)
    (below : a ≤ 1 + -D) (above : 1 + D ≤ b) : a < x ∧ x < b := by grind only

/-- The fixed-point numbers are safe, and `weights` show that the box holds every capped row. -/
noncomputable def Search.fits (c : Search) (I : Interval) (cap delta : Num) (nodes : List Num)
    (weights : List (List Num)) (box : List Pair) : Bool :=
  (0 ≤ Num.gap 0 I.lo ∧ 0 ≤ I.lo.gap I.hi ∧ 0 ≤ I.lo.gap (.fixed c.bits c.lo) ∧
    0 ≤ (Num.fixed c.bits c.hi).gap I.hi ∧ 0 ≤ cap.gap (.fixed c.bits c.cap) ∧
    0 ≤ (Num.fixed c.bits c.below).gap (.plus 1 delta.neg) ∧
    0 ≤ (Num.plus 1 delta).gap (.fixed c.bits c.above) ∧ 0 < c.steps ∧
    box.length = c.shifts.length) &&
  (nodes.all fun x => Interval.Inside ⟨x, x⟩ I) &&
  (c.shifts.zipIdx.all fun (p, i) =>
    p.Covers c.bits ⟨(squareAt nodes i).neg, (squareAt nodes i).neg⟩) &&
  box.zipIdx.all fun (p, i) =>
    let terms := (weights.getD i []).zip nodes
    isolates c.shifts.length (i + 1) (squareAt nodes) (inSquares terms) &&
      p.Covers c.bits ⟨if i = 0 then 0 else (spread cap terms).neg, spread cap terms⟩

theorem row_floor (archimedean : IsArchimedean K) {c : Search} {box : List Pair}
    (clears : c.Clears K box) (I : Interval) (cap delta : Num) (nodes : List Num)
    (weights : List (List Num)) (fits : c.fits I cap delta nodes weights box) (row : List K)
    (length : row.length = c.shifts.length)
    (capped : ∀ σ, I.lo.value ≤ σ → σ ≤ I.hi.value → ∀ k, 1 ≤ k → k ≤ c.steps →
      -cap.value ≤ applyRows (.replicate k row) σ ∧ applyRows (.replicate k row) σ ≤ cap.value)
    (δ : K) (band : ∀ σ, I.lo.value ≤ σ → σ ≤ I.hi.value →
      1 - δ ≤ applyRows (.replicate c.steps row) σ ∧ applyRows (.replicate c.steps row) σ ≤ 1 + δ) :
    delta.value ≤ δ := LinearOrder.le_of_not_lt fun better => by
  simp only [Search.fits, Bool.and_eq_true, decide_eq_true_eq, List.all_eq_true,
    List.mem_zipIdx_iff_getElem?] at fits
  obtain ⟨⟨⟨⟨sign, order, lo, hi, top, below, above, steps, full⟩, inputs⟩, shifts⟩, bounds⟩ := fits
  have ⟨d, first, same⟩ := newton_sizes _ (fun i => ((squareAt nodes i).value : K)) row length
  have last (k : Nat) (σ : K) :
      applyRows (.replicate (k + 1) row) σ = applyRow row (applyRows (.replicate k row) σ) := by
    induction k generalizing σ <;> first | rfl | (rename_i ih; exact ih _)
  have attained (k : Nat) (y : K)
      (h : sizesAt (newtonRow c.shifts.length d fun i => (squareAt nodes i).value) I k y) :
      ∃ σ, I.Has σ ∧ y = size (applyRows (.replicate k row) σ) := by
    induction k generalizing y with
    | zero => exact ⟨y, h, (if_pos (le_trans (Num.le (a := 0) sign) h.1)).symm⟩
    | succ k ih =>
      obtain ⟨_, ⟨x, h, rfl⟩, rfl⟩ := h
      refine (ih x h).imp fun σ ⟨has, value⟩ => ⟨has, ?_⟩
      rw [same, last, value]
      rcases size_cases (applyRows (.replicate k row) σ) with ⟨_, h⟩ | ⟨_, h⟩ <;>
        simp only [h, applyRow_neg, size_neg]
  have le {a b : Num} (h : 0 ≤ a.gap b) := Num.le (K := K) h
  have lo := le lo; have hi := le hi; have top := le top
  have below := le below; have above := le above; have order := le order
  rw [Num.fixed_value] at lo hi top below above
  refine clears d (fun i => (squareAt nodes i).value) (sizesAt _ I) ⟨archimedean,
    fun i p found => (shifts (p, i) found).has (Num.point _), I.gapless,
    ⟨⟨_, .self ⟨le_refl _, order⟩, lo⟩, _, .self ⟨order, le_refl _⟩, hi⟩, fun _ => rfl,
    fun k hk x near => ?_, fun x near => ?_⟩ full fun i p found => ?_
  · refine le_trans (near.inside (a := 0) fun y h => ?_).2 top
    obtain ⟨σ, has, rfl⟩ := attained _ y h
    exact ⟨size_nonneg _, size_le.mpr (capped σ has.1 has.2 _ k.succ_pos hk)⟩
  · have inside : 1 - δ ≤ x ∧ x ≤ 1 + δ := near.inside fun y h => by
      obtain ⟨σ, has, rfl⟩ := attained _ y h
      exact size_near_one (band σ has.1 has.2)
    exact strictly_near_one better inside below above
  · have ⟨picks, covers⟩ := bounds (p, i) found
    have bound := combination_le
      (g := (newton · c.shifts.length d fun i => (squareAt nodes i).value))
      (cap := cap) ((weights.getD i []).zip nodes) fun term h => by
        have has := (Num.point (K := K) _).inside (inputs _ (List.of_mem_zip h).2)
        exact le_trans (le_of_eq (same _))
          (size_le.mpr (capped _ has.1 has.2 1 (Nat.le_refl 1) steps))
    rw [isolated picks, if_neg i.succ_ne_zero, size_le] at bound
    refine covers.has ⟨?_, bound.2⟩
    dsimp only; split
    · subst i; exact first
    · exact bound.1

attribute [irreducible] Search.refutes Search.fits

end NewtonSchulz.Checker
