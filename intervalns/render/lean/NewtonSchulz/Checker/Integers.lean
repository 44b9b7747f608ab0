module
@[expose] public section

/-! ### Sums and products that the kernel reduces twice as fast as `Int`'s own -/

namespace NewtonSchulz.Checker

noncomputable def isub (m n : Nat) : Int :=
  (n.ble m).rec (.negSucc (n.sub m.succ)) (.ofNat (m.sub n))

noncomputable def iadd (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.add n)) fun n => isub m n.succ)
  (fun m => b.rec (fun n => isub n m.succ) fun n => .negSucc (m.add n).succ)

noncomputable def imul (a b : Int) : Int := a.rec
  (fun m => b.rec (fun n => .ofNat (m.mul n)) fun n => isub .zero (m.mul n.succ))
  (fun m => b.rec (fun n => isub .zero (m.succ.mul n)) fun n => .ofNat (m.succ.mul n.succ))

theorem isub_eq (m n : Nat) : isub m n = Int.subNatNat m n := by
  unfold isub
  cases h : n.ble m
  · exact (Int.subNatNat_of_lt
      (Nat.lt_of_not_le (Nat.not_le_of_not_ble_eq_true (by simp [h])))).symm
  · exact (Int.subNatNat_of_le (Nat.le_of_ble_eq_true h)).symm

theorem iadd_eq (a b : Int) : iadd a b = a + b := by
  cases a <;> cases b <;> first | exact isub_eq .. | rfl

theorem imul_eq (a b : Int) : imul a b = a * b := by
  have negate (n : Nat) : isub .zero n = Int.negOfNat n := by rw [isub_eq]; cases n <;> rfl
  cases a <;> cases b <;> first | exact negate _ | rfl

end NewtonSchulz.Checker
