module
public import NewtonSchulz.Checker.Escape
public import NewtonSchulz.Checker.Outputs
public import NewtonSchulz.Checker.Spelling
@[expose] public section

/-! ### Inner chains: the outputs reach a sequence of pairs -/

namespace NewtonSchulz.Checker
open Lean.Grind Std
variable {K : Type _} [Lean.Grind.Field K] [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K]
  [OrderedRing K]
attribute [local instance] Semiring.natCast Ring.intCast
set_option linter.unusedSectionVars false

def Num.power (x : Num) : Nat → Num
  | 0 => 1
  | n + 1 => (x.power n).times x

def Row.at (x : Num) : Row → Num
  | term c n => c.times (x.power n)
  | add r c n => (r.at x).plus (c.times (x.power n))
  | sub r c n => (r.at x).plus (c.times (x.power n)).neg

theorem Row.at_value (r : Row) (x : Num) : ((r.at x).value : K) = r.value x.value := by
  have power (n : Nat) : ((x.power n).value : K) = x.value ^ n := by
    induction n with
    | zero => exact (Semiring.pow_zero _).symm
    | succ n ih => rw [Semiring.pow_succ, ← ih]; rfl
  have one (c : Num) (n : Nat) : (c.value : K) * x.value ^ n = times c x.value n := by
    match n with
    | 0 => rw [Semiring.pow_zero, Semiring.mul_one]; rfl
    | 1 => rw [Semiring.pow_one]; rfl
    | _ + 2 => rfl
  induction r <;> simp only [Row.at, value, Num.value, Ring.sub_eq_add_neg, *]

abbrev Interval.Spanned (I : Interval) (S : K → Prop) : Prop := Spans S I.lo.value I.hi.value

/-- The cuts are points that the row takes to the link's pair, or they cut a reversed pair. -/
noncomputable def Link.reaches (l : Link) (r : Row) (I : Interval) : Bool :=
  if 0 < I.hi.gap I.lo then Link.shows ⟨l.cuts, ⟨l.image.hi, l.image.lo⟩, none⟩ r ⟨I.hi, I.lo⟩ else
    (l.cuts.all fun x => Interval.Inside ⟨x, x⟩ I) &&
    (l.cuts.any fun x => 0 ≤ (r.at x).gap l.image.lo) &&
    l.cuts.any fun x => 0 ≤ l.image.hi.gap (r.at x)

theorem Link.reached {l : Link} {r : Row} {I : Interval} {S : K → Prop} (h : l.reaches r I)
    (gapless : Gapless S) (spans : I.Spanned S) : l.image.Spanned (Image r.value S) := by
  unfold reaches at h
  split at h
  · have ⟨_, near, inside⟩ := spans.meets gapless (le_of_lt (Num.lt ‹_›)) (le_refl _) (le_refl _)
    have has := Link.sound h inside
    exact ⟨⟨_, near.image (.row r), has.2⟩, _, near.image (.row r), has.1⟩
  · simp only [Bool.and_eq_true, List.all_eq_true, List.any_eq_true, decide_eq_true_eq] at h
    have ⟨⟨inside, x, hx, low⟩, y, hy, high⟩ := h
    have near (x : Num) (hx : x ∈ l.cuts) : Near (Image r.value S) (r.at x).value :=
      have has := (Num.point x).inside (inside x hx)
      r.at_value (K := K) x ▸ (spans.has gapless has.1 has.2).image (.row r)
    exact ⟨⟨_, near x hx, Num.le low⟩, _, near y hy, Num.le high⟩

def After (lands : K → K → Prop) (S : K → Prop) (y : K) : Prop := ∃ t, S t ∧ lands t y

/-- A step whose exact value is `t` can give `y` if `lands t y`, and can use all of its room. -/
structure Room (lands : K → K → Prop) (widen : Interval → Interval) : Prop where
  gapless {S : K → Prop} : Gapless S → Gapless (After lands S)
  spans {S : K → Prop} {I : Interval} :
    Gapless S → I.Spanned S → (widen I).Spanned (After lands S)
  exact {S : K → Prop} {t : K} : Near S t → ∃ y, Near (After lands S) y ∧ (y = t ∨ y = -t)

theorem Room.none : Room (fun t y : K => y = t) fun I => I := by
  have same (S : K → Prop) : After (fun t y => y = t) S = S :=
    funext fun y => propext ⟨fun ⟨_, h, e⟩ => e ▸ h, fun h => ⟨y, h, rfl⟩⟩
  constructor <;> simp only [same]
  · exact id
  · exact fun _ => id
  · exact fun h => ⟨_, h, .inl rfl⟩

namespace Chain

noncomputable def innerTest (c : Chain) (k : Nat) : Bool :=
  (c.link k).reaches (c.row k) (c.interval k)

structure Inner (c : Chain) : Prop where
  links : Passes c.innerTest c.plan.length
  repeats : c.plan.Repeats
  steady : 0 < c.plan.period → ∀ k l, c.widen k = c.widen l
  closes : (c.interval c.plan.entry).Inside (c.interval c.plan.length) ∧
    0 ≤ c.start.lo.gap c.start.hi

def outputs (c : Chain) (lands : Nat → K → K → Prop) : Nat → K → Prop
  | 0 => c.start.Has
  | k + 1 => After (lands k) (Image (c.row k).value (c.outputs lands k))

/-- Some sequence from the start is outside the band after `n` steps. -/
def Leaves (c : Chain) (lands : Nat → K → K → Prop) (band : Interval) (n : Nat) : Prop :=
  ∃ x : Nat → K, c.start.Has (x 0) ∧ (∀ k < n, lands k ((c.row k).value (x k)) (x (k + 1))) ∧
    band.Misses (x n)

variable {c : Chain} {lands : Nat → K → K → Prop} {band : Interval}

theorem sequence : ∀ {n : Nat} {y : K}, c.outputs lands n y → ∃ x : Nat → K, c.start.Has (x 0) ∧
    (∀ k < n, lands k ((c.row k).value (x k)) (x (k + 1))) ∧ x n = y
  | 0, y, h => ⟨fun _ => y, h, nofun, rfl⟩
  | n + 1, y, ⟨_, ⟨_, h, value⟩, last⟩ => by
    obtain ⟨x, start, steps, rfl⟩ := sequence h
    refine ⟨fun k => if k ≤ n then x k else y, by simpa using start, fun k hk => ?_,
      if_neg n.not_succ_le_self⟩
    simp only [if_pos (Nat.le_of_lt_succ hk)]
    split
    · exact steps k ‹_›
    · exact (show n = k by omega) ▸ value ▸ last

theorem leaves {n : Nat} {y : K} (near : Near (c.outputs lands n) y) (out : band.Misses y) :
    c.Leaves lands band n :=
  have ⟨_, output, out⟩ : ∃ s, c.outputs lands n s ∧ band.Misses s := out.elim
    (fun h => (near.below h).imp fun _ h => ⟨h.1, .inl h.2⟩)
    fun h => (near.above h).imp fun _ h => ⟨h.1, .inr h.2⟩
  have ⟨x, start, steps, same⟩ := sequence output
  ⟨x, start, steps, same ▸ out⟩

theorem Inner.walk (v : c.Inner) (archimedean : IsArchimedean K)
    (room : ∀ k, Room (lands k) (c.widen k)) :
    Walk c.plan fun i k => (c.interval i).Spanned (c.outputs lands k) := by
  have gapless (k : Nat) : Gapless (c.outputs lands k) := by
    induction k with
    | zero => exact c.start.gapless
    | succ k ih => exact (room k).gapless (ih.image archimedean (.row _))
  have order : (c.start.lo.value : K) ≤ c.start.hi.value := Num.le v.closes.2
  refine ⟨v.repeats, ⟨⟨_, .self ⟨le_refl _, order⟩, le_refl _⟩, _, .self ⟨order, le_refl _⟩,
    le_refl _⟩, fun i hi k alike same h => ?_,
    fun _ h => h.weaken (Num.le v.closes.1.1) (Num.le v.closes.1.2)⟩
  have widen : c.widen i = c.widen k := alike.elim (· ▸ rfl) (v.steady · i k)
  rw [interval, widen]
  refine (room k).spans ((gapless k).image archimedean (.row _)) ?_
  rw [row, same]
  exact Link.reached (v.links i hi) (gapless k) h

def beyond (c : Chain) (band : Interval) (i : Nat) : Bool :=
  0 < (c.interval i).lo.gap band.lo ∨ 0 < band.hi.gap (c.interval i).hi

theorem Inner.exits (v : c.Inner) (archimedean : IsArchimedean K)
    (room : ∀ k, Room (lands k) (c.widen k)) (band : Interval) :
    Exits c.plan (c.beyond band) (c.Leaves lands band) :=
  ⟨_, v.walk archimedean room, fun _ _ ⟨⟨_, hx, low⟩, _, hy, high⟩ h =>
    (decide_eq_true_iff.mp h).elim
      (fun h => leaves hx (.inl (Preorder.lt_of_le_of_lt low (Num.lt h))))
      fun h => leaves hy (.inr (Preorder.lt_of_lt_of_le (Num.lt h) high))⟩

theorem Inner.escapes (v : c.Inner) (archimedean : IsArchimedean K)
    (room : ∀ k, Room (lands k) (c.widen k)) (e : c.Escape c.plan.length band)
    (beyond : 0 ≤ Num.gap (.whole e.radius) (c.interval c.plan.length).hi ∨
      0 ≤ (c.interval c.plan.length).lo.gap (.neg (.whole e.radius)))
    (n : Nat) (hn : c.plan.length ≤ n) : c.Leaves lands band n := by
  suffices h : ∃ y, Near (c.outputs lands n) y ∧ Far (Num.whole e.radius).value y from
    h.elim fun _ h => leaves h.1 (e.misses h.2)
  induction hn with
  | refl =>
    have ⟨⟨x, hx, low⟩, y, hy, high⟩ := (v.walk archimedean room).reaches _ (Nat.le_refl _)
    exact beyond.elim (fun h => ⟨y, hy, .inl (le_trans (Num.le h) high)⟩)
      fun h => ⟨x, hx, .inr (OrderedAdd.le_neg_iff.mp (le_trans low (Num.le h)))⟩
  | @step k hk ih =>
    have ⟨_, near, far⟩ := ih
    have ⟨y, near, same⟩ := (room k).exact (near.image (.row (c.row k)))
    exact ⟨y, near, (e.keeps hk far).signed same⟩

theorem Leaves.input {n : Nat} (h : c.Leaves (fun _ (t y : K) => y = t) band n)
    (iterate : K → Nat → K) (start : ∀ σ, iterate σ 0 = σ)
    (o : ∀ σ, Exact c.rows c.plan.index (iterate σ)) :
    ∃ σ, c.start.lo.value ≤ σ ∧ σ ≤ c.start.hi.value ∧ band.Misses (iterate σ n) :=
  have ⟨x, has, steps, out⟩ := h
  ⟨x 0, has.1, has.2, same_orbit (fun k => (c.row k).value) (start _) (o _) n steps ▸ out⟩

end Chain

attribute [irreducible] Link.reaches

end NewtonSchulz.Checker
