module
public import NewtonSchulz.Checker.Chains
@[expose] public section

/-! ### Escape: an orbit that is far enough out never comes back -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def Far (r x : K) : Prop := r ≤ x ∨ r ≤ -x

/-- A lower bound on `|p x|` for `|x| ≥ r`. -/
def least (r : Nat) : List Int → Nat
  | [] => 0
  | c :: p => if zero p then c.natAbs else least r p * r - c.natAbs

theorem Far.mul {r s x y : K} (hr : 0 ≤ r) (hs : 0 ≤ s) (hx : Far r x) (hy : Far s y) :
    Far (r * s) (x * y) := by
  have mono {x y : K} (hx : r ≤ x) (hy : s ≤ y) : r * s ≤ x * y :=
    le_trans (OrderedRing.mul_le_mul_of_nonneg_right hx hs)
      (OrderedRing.mul_le_mul_of_nonneg_left hy (le_trans hr hx))
  rcases hx with hx | hx <;> rcases hy with hy | hy
  · exact .inl (mono hx hy)
  · exact .inr (Ring.mul_neg x y ▸ mono hx hy)
  · exact .inr (Ring.neg_mul x y ▸ mono hx hy)
  · exact .inl (by simpa only [Ring.neg_mul, Ring.mul_neg, AddCommGroup.neg_neg] using mono hx hy)

theorem least_sound {r : Nat} {x : K} (hx : Far (r : K) x) (p : List Int) :
    Far (least r p : K) (eval x p) := by
  have far_zero (y : K) : Far ((0 : Nat) : K) y := by
    rw [Semiring.natCast_zero]
    exact (le_total (a := 0) (b := y)).imp id OrderedAdd.neg_nonneg_iff.mpr
  induction p with
  | nil => exact far_zero _
  | cons c p ih =>
    have size : (c : K) = (c.natAbs : K) ∨ (c : K) = -(c.natAbs : K) := by
      rw [← Ring.intCast_natCast, ← Ring.intCast_neg]
      exact c.natAbs_eq.imp (congrArg _) (congrArg _)
    rw [least, eval]
    split
    · rw [eval_zero x ‹_›, Semiring.mul_zero, Semiring.add_zero]
      exact size.imp (le_of_eq ·.symm) fun h => le_of_eq (by rw [h, AddCommGroup.neg_neg])
    · rcases Nat.le_total (least r p * r) c.natAbs with h | h
      · rw [Nat.sub_eq_zero_of_le h]; exact far_zero _
      · have far := hx.mul OrderedRing.natCast_nonneg OrderedRing.natCast_nonneg ih
        rw [← Semiring.natCast_mul, Nat.mul_comm, ← Nat.sub_add_cancel h,
          Semiring.natCast_add] at far
        have triangle {s a c y : K} (ha : 0 ≤ a) (hc : c = a ∨ c = -a) (h : Far (s + a) y) :
            Far s (c + y) := by clear far size ih hx far_zero; unfold Far at *; grind only
        exact triangle OrderedRing.natCast_nonneg size far

abbrev Row.Keeps (row : Row) (r : Nat) : Prop := r * row.bottom ≤ least r row.top

theorem Row.Keeps.sound {row : Row} {r : Nat} {x : K} (h : row.Keeps r) (hx : Far (r : K) x) :
    Far (r : K) (row.value x) := by
  have bound := OrderedAdd.sub_nonneg_iff.mp <|
    Ring.intCast_sub (α := K) .. ▸ cast_nonneg (Int.sub_nonneg.mpr h)
  rw [Ring.intCast_mul, Ring.intCast_natCast, Ring.intCast_natCast] at bound
  have far := least_sound hx row.top
  rw [Row.top_eq, Far, ← Ring.neg_mul] at far
  refine far.imp ?_ ?_ <;> exact fun h =>
    (Field.IsOrdered.mul_le_mul_iff_of_pos_right (cast_pos row.bottom_pos)).mp (le_trans bound h)

theorem Far.signed {r x y : K} (h : Far r x) (same : y = x ∨ y = -x) : Far r y := by
  rcases same with rfl | rfl
  · exact h
  · exact h.symm.imp id fun h => by rwa [AddCommGroup.neg_neg]

/-- From step `m` on, what is beyond `radius` in size stays there, which is outside the band. -/
structure Chain.Escape (c : Chain) (m : Nat) (band : Interval) where
  radius : Nat
  first : Nat
  later : ∀ k, m ≤ k → first ≤ c.plan.index k
  checks : 0 < Num.gap (.neg (.whole radius)) band.lo ∧ 0 < band.hi.gap (.whole radius) ∧
    (.term 1 1 :: c.rows.drop first).all fun row => Row.Keeps row radius

namespace Chain.Escape
variable {c : Chain} {m : Nat} {band : Interval} (e : c.Escape m band)

theorem keeps {k : Nat} (hk : m ≤ k) {x : K} (far : Far (Num.whole e.radius).value x) :
    Far (Num.whole e.radius).value ((c.row k).value x) := by
  have member : c.row k ∈ .term 1 1 :: c.rows.drop e.first := by
    rw [row, rowAt, List.getD_eq_getElem?_getD, ← Nat.add_sub_cancel' (e.later k hk),
      ← List.getElem?_drop]
    cases found : (c.rows.drop e.first)[c.plan.index k - e.first]?
    · exact .head _
    · exact .tail _ (List.mem_of_getElem? found)
  rw [Num.value, Semiring.ofNat_eq_natCast] at far ⊢
  exact Row.Keeps.sound (of_decide_eq_true (List.all_eq_true.mp e.checks.2.2 _ member)) far

theorem misses {x : K} (far : Far (Num.whole e.radius).value x) : band.Misses x :=
  far.symm.imp (fun h => Preorder.lt_of_le_of_lt (OrderedAdd.le_neg_iff.mp h) (Num.lt e.checks.1))
    (Preorder.lt_of_lt_of_le (Num.lt e.checks.2.1))

/-- An orbit that has escaped misses the band ever after, whatever its signs. -/
theorem orbit {x : Nat → K} {I : Interval} (hx : I.Has (x m))
    (step : ∀ k, m ≤ k → x (k + 1) = (c.row k).value (x k) ∨ x (k + 1) = -(c.row k).value (x k))
    (beyond : 0 ≤ Num.gap (.whole e.radius) I.lo ∨ 0 ≤ I.hi.gap (.neg (.whole e.radius)))
    (n : Nat) (hn : m ≤ n) : band.Misses (x n) := e.misses <| by
  induction hn with
  | refl => exact beyond.imp (fun h => le_trans (Num.le h) hx.1) fun h =>
      OrderedAdd.le_neg_iff.mp (le_trans hx.2 (Num.le h))
  | step hk ih => exact (e.keeps hk ih).signed (step _ hk)

end Chain.Escape

end NewtonSchulz.Checker
