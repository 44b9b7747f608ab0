module
public import NewtonSchulz.Checker.OddRows
@[expose] public section

/-! ### Any row in Newton's form, with bounds on its coefficients -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

/-- `d 0 + (z - s 0) * (d 1 + (z - s 1) * ...)`, with `n` coefficients. -/
def newton (z : K) : Nat → (d s : Nat → K) → K
  | 0, _, _ => 0
  | n + 1, d, s => d 0 + (z - s 0) * newton z n (d ·.succ) (s ·.succ)

def newtonRow (n : Nat) (d s : Nat → K) (t : K) : K := newton (t * t) n d s * t

theorem Tame.newtonRow (n : Nat) (d s : Nat → K) : Tame (newtonRow n d s) := by
  refine Tame.mul ?_ id
  induction n generalizing d s with
  | zero => exact const 0
  | succ n ih =>
    simp only [newton, Ring.sub_eq_add_neg]
    exact (const _).add (((id.mul id).add (const _)).mul (ih _ _))

theorem divide_row (s : K) (c : K) (row : List K) : ∃ d rest, rest.length = row.length ∧
    ∀ t, applyRow (c :: row) t = d * t + (t * t - s) * applyRow rest t := by
  induction row generalizing c with
  | nil => exact ⟨c, [], rfl, fun t => by simp only [applyRow]; grobner⟩
  | cons next row ih =>
    have ⟨d, rest, length, same⟩ := ih next
    exact ⟨c + s * d, d :: rest, congrArg (· + 1) length, fun t => by
      rw [applyRow, same, applyRow]; clear ih same length; grobner⟩

theorem newton_form (n : Nat) (s : Nat → K) (row : List K) (length : row.length = n) :
    ∃ d, ∀ t, newtonRow n d s t = applyRow row t := by
  induction n generalizing s row with
  | zero => exact ⟨s, fun t => List.eq_nil_of_length_eq_zero length ▸ Semiring.zero_mul t⟩
  | succ n ih =>
    obtain ⟨c, row, rfl⟩ := List.exists_cons_of_length_eq_add_one length
    have ⟨first, rest, shorter, same⟩ := divide_row (s 0) c row
    have ⟨d, form⟩ := ih (s ·.succ) rest (shorter.trans (Nat.succ.inj length))
    refine ⟨fun | 0 => first | k + 1 => d k, fun t => ?_⟩
    rw [same, ← form, newtonRow, newtonRow, newton, Semiring.right_distrib, Semiring.mul_assoc]

/-- A row and its negative give the same sizes, so the first coefficient need not be negative. -/
theorem newton_sizes (n : Nat) (s : Nat → K) (row : List K) (length : row.length = n) :
    ∃ d, 0 ≤ d 0 ∧ ∀ t, size (newtonRow n d s t) = size (applyRow row t) := by
  have ⟨d, same⟩ := newton_form n s row length
  have negated (z : K) (n : Nat) (d s : Nat → K) : newton z n (-d ·) s = -newton z n d s := by
    induction n generalizing d s with
    | zero => exact AddCommGroup.neg_zero.symm
    | succ n ih => rw [newton, newton, ih, Ring.mul_neg, AddCommGroup.neg_add]
  rcases le_total (a := 0) (b := d 0) with sign | sign
  · exact ⟨d, sign, fun t => congrArg size (same t)⟩
  · refine ⟨(-d ·), OrderedAdd.neg_nonneg_iff.mpr sign, fun t => ?_⟩
    rw [newtonRow, negated, Ring.neg_mul, size_neg, ← same, newtonRow]

def total : List (Num × Num) → Num
  | [] => 0
  | term :: rest => term.1.plus (total rest)

def combination (g : K → K) : List (Num × Num) → K
  | [] => 0
  | term :: rest => term.1.value * g term.2.value + combination g rest

def reweigh (s : Num) (terms : List (Num × Num)) : List (Num × Num) :=
  terms.map fun term => (term.1.times (term.2.plus s.neg), term.2)

/-- Whether these weights and points pick out coefficient `k - 1`, or none if `k` is 0. -/
def isolates : (n k : Nat) → (Nat → Num) → List (Num × Num) → Bool
  | 0, k, _, _ => k = 0
  | n + 1, k, s, terms => (total terms).gap (if k = 1 then 1 else 0) = 0 &&
    isolates n (k - 1) (s ·.succ) (reweigh (s 0) terms)

theorem isolated {n k : Nat} {s : Nat → Num} {terms : List (Num × Num)} (h : isolates n k s terms)
    (d : Nat → K) :
    combination (newton · n d fun i => (s i).value) terms = if k = 0 then 0 else d (k - 1) := by
  induction n generalizing k s terms d with
  | zero =>
    rw [if_pos (decide_eq_true_iff.mp h)]
    clear h
    induction terms with
    | nil => rfl
    | cons _ _ ih => rw [combination, ih, newton, Semiring.mul_zero, Semiring.add_zero]
  | succ n ih =>
    have ⟨sum, rest⟩ := Bool.and_eq_true_iff.mp h
    have sum := decide_eq_true_iff.mp sum
    have sum : ((total terms).value : K) = (if k = 1 then 1 else 0 : Num).value :=
      le_antisymm (Num.le (Int.le_of_eq sum.symm)) (Num.le (by rw [Num.gap_swap, sum]; decide))
    have split (g : K → K) (l) : combination (fun z => d 0 + (z - (s 0).value) * g z) l =
        (total l).value * d 0 + combination g (reweigh (s 0) l) := by
      clear ih h sum rest
      induction l with
      | nil => show 0 = 0 * d 0 + 0; grobner
      | cons _ _ ih =>
        simp only [combination, reweigh, List.map, total, Num.value] at ih ⊢
        rw [ih]; clear ih; grobner
    refine (split _ _).trans ?_
    rw [ih rest, sum]
    match k with
    | 0 => exact (Semiring.add_zero _).trans (Semiring.zero_mul _)
    | 1 => exact (Semiring.add_zero _).trans (Semiring.one_mul _)
    | _ + 2 => exact (congrArg (· + _) (Semiring.zero_mul _)).trans (AddCommMonoid.zero_add _)

def inSquares (terms : List (Num × Num)) : List (Num × Num) :=
  terms.map fun term => (term.1.times term.2, term.2.times term.2)

def spread (cap : Num) : List (Num × Num) → Num
  | [] => 0
  | term :: rest => ((term.1.neg.max term.1).times cap).plus (spread cap rest)

theorem combination_le {g : K → K} {cap : Num} (terms : List (Num × Num))
    (capped : ∀ term ∈ terms, size (g (term.2.value * term.2.value) * term.2.value) ≤ cap.value) :
    size (combination g (inSquares terms)) ≤ (spread cap terms).value := by
  induction terms with
  | nil => exact size_le.mpr ⟨le_of_eq AddCommGroup.neg_zero, le_refl _⟩
  | cons term rest ih =>
    refine le_trans (size_add ..) (OrderedAdd.add_le_add ?_ (ih fun _ h => capped _ (.tail _ h)))
    have ⟨left, right⟩ := Num.le_max (K := K) term.1.neg term.1
    simp only [Num.value]
    rw [Semiring.mul_assoc, CommSemiring.mul_comm _ (g _)]
    exact size_mul_le (size_le.mpr ⟨OrderedAdd.neg_le_iff.mp left, right⟩) (capped _ (.head _))

end NewtonSchulz.Checker
