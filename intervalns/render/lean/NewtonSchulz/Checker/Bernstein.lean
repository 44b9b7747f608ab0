module
public import NewtonSchulz.Checker.Integers
public import NewtonSchulz.Checker.Polynomials
@[expose] public section

/-! ### Bernstein's bound on a cell

Every `x` from `a / a'` to `b / b'` is `(a u + b v) / (a' u + b' v)` for some `u, v ≥ 0`. Horner's
rule then writes `p x` as `Q / W` for two forms in `u` and `v`, kept as one list of pairs of
coefficients. A linear inequality that holds of every pair holds of `Q` and `W`. -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

noncomputable def horner (a a' b b' c q₀ w₀ : Int) :
    List (Int × Int) → List (Int × Int)
  | [] => let w' := imul b' w₀; [(iadd (imul b q₀) (imul c w'), w')]
  | (q, w) :: rest =>
    let w' := iadd (imul a' w) (imul b' w₀)
    (iadd (iadd (imul a q) (imul b q₀)) (imul c w'), w') :: horner a a' b b' c q w rest

noncomputable def bernstein (a b : Num) : List Int → List (Int × Int)
  | [] => [(0, 1)]
  | [c] => [(c, 1)]
  | c :: p => horner a.top a.bottom b.top b.bottom c 0 0 (bernstein a b p)

def form (u v : K) (part : Int × Int → Int) : List (Int × Int) → K
  | [] => 0
  | pair :: rest => part pair * u ^ rest.length + v * form u v part rest

theorem horner_length (a a' b b' c q w : Int) (l : List (Int × Int)) :
    (horner a a' b b' c q w l).length = l.length + 1 := by
  induction l generalizing q w with
  | nil => rfl
  | cons _ _ ih => exact congrArg (· + 1) (ih ..)

theorem form_horner (u v : K) (a a' b b' c q w : Int) (l : List (Int × Int)) :
    form u v (·.2) (horner a a' b b' c q w l)
      = (a' * u + b' * v) * form u v (·.2) l + b' * w * u ^ l.length ∧
    form u v (·.1) (horner a a' b b' c q w l) = (a * u + b * v) * form u v (·.1) l
      + b * q * u ^ l.length + c * form u v (·.2) (horner a a' b b' c q w l) := by
  induction l generalizing q w <;>
    simp only [horner, form, horner_length, List.length, Semiring.pow_zero, Semiring.pow_succ,
      iadd_eq, imul_eq, Ring.intCast_add, Ring.intCast_mul, *] <;>
    constructor <;> grobner

theorem form_bernstein {a b : Num} {u v x : K} (pos : 0 < a.bottom * u + b.bottom * v)
    (hx : a.top * u + b.top * v = x * (a.bottom * u + b.bottom * v)) (p : List Int) :
    0 < form u v (·.2) (bernstein a b p) ∧
    form u v (·.1) (bernstein a b p) = eval x p * form u v (·.2) (bernstein a b p) := by
  fun_induction bernstein a b p <;>
    simp only [form, form_horner, eval, List.length, Semiring.pow_zero, Ring.intCast_zero,
      Ring.intCast_one, Semiring.mul_one, Semiring.mul_zero, Semiring.zero_mul, Semiring.add_zero,
      OrderedRing.zero_lt_one, and_self]
  rename_i ih
  exact ⟨OrderedRing.mul_pos pos ih.1, by
    rw [hx, ih.2, Semiring.right_distrib _ (x * _), Semiring.add_comm, Semiring.mul_assoc x,
      Semiring.mul_assoc x, CommSemiring.mul_left_comm _ (eval ..)]⟩

noncomputable def above (α β : Int) (l : List (Int × Int)) : Bool :=
  l.all fun pair => 0 ≤ iadd (imul α pair.1) (imul β pair.2)

theorem form_above {u v : K} (hu : 0 ≤ u) (hv : 0 ≤ v) {α β : Int} :
    ∀ {l}, above α β l → 0 ≤ α * form u v (·.1) l + β * form u v (·.2) l
  | [], _ => by simp only [form, Semiring.mul_zero, Semiring.add_zero, le_refl]
  | pair :: l, h => by
    have h := Bool.and_eq_true_iff.mp h
    have power (n : Nat) : 0 ≤ u ^ n := by
      induction n with
      | zero => rw [Semiring.pow_zero]; exact OrderedRing.zero_le_one
      | succ n ih => rw [Semiring.pow_succ]; exact OrderedRing.mul_nonneg ih hu
    refine le_trans (add_nonneg
      (OrderedRing.mul_nonneg (cast_nonneg (of_decide_eq_true h.1)) (power l.length))
      (OrderedRing.mul_nonneg hv (form_above hu hv (l := l) h.2))) (le_of_eq ?_)
    simp only [form, iadd_eq, imul_eq, Ring.intCast_add, Ring.intCast_mul]
    clear h power hu hv; grobner

theorem weights {a b : Num} {x : K} (hx : Interval.Has ⟨a, b⟩ x) :
    ∃ u v : K, 0 ≤ u ∧ 0 ≤ v ∧ 0 < a.bottom * u + b.bottom * v ∧
      a.top * u + b.top * v = x * (a.bottom * u + b.bottom * v) := by
  have a' : (0 : K) < a.bottom := cast_pos a.bottom_pos
  have b' : (0 : K) < b.bottom := cast_pos b.bottom_pos
  simp only [Num.top_eq]
  rcases PartialOrder.le_iff_lt_or_eq.mp hx.1 with h | h
  · have u := OrderedRing.mul_nonneg (OrderedAdd.sub_nonneg_iff.mpr hx.2) (le_of_lt b')
    have v := OrderedRing.mul_pos (OrderedAdd.sub_pos_iff.mpr h) a'
    refine ⟨_, _, u, le_of_lt v, ?_, by grobner⟩
    exact Preorder.lt_of_lt_of_le (OrderedRing.mul_pos b' v) <| by
      simpa only [AddCommMonoid.zero_add] using
        OrderedAdd.add_le_left (OrderedRing.mul_nonneg (le_of_lt a') u) _
  · refine ⟨1, 0, OrderedRing.zero_le_one, le_refl _, ?_⟩
    simp only [← h, Semiring.mul_one, Semiring.mul_zero, Semiring.add_zero, a', and_self]

theorem above_sound {a b : Num} {α β : Int} {p : List Int} {x : K} (hx : Interval.Has ⟨a, b⟩ x)
    (h : above α β (bernstein a b p)) : 0 ≤ α * eval x p + β := by
  obtain ⟨u, v, hu, hv, pos, hx⟩ := weights hx
  obtain ⟨pos, ratio⟩ := form_bernstein pos hx p
  exact le_of_scaled pos (form_above hu hv h) <| by
    rw [ratio, Ring.sub_eq_add_neg, AddCommGroup.neg_zero, Semiring.add_zero,
      Semiring.right_distrib, Semiring.mul_assoc]

end NewtonSchulz.Checker
