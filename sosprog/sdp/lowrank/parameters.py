"""Every tuned number. The program is scaled so that they serve all problems."""

# Storage
PANEL_ROWS = 128  # high enough for fast products, low enough to store little beyond a triangle
SMALL_SIDE = 100  # up to here, a full eigendecomposition is cheaper than following a few vectors
NARROW_ENTRY = 4  # an entry with more moments borders the normal equations, lest it fill them
REGULARISATION = 1e-9  # equalities may depend on each other
CONTRADICTION = 1e-7  # how nearly the equalities must give y₀ = 0 to be shown as a refutation

# The factored method: descent
MEMORY = 8  # of L-BFGS; more saves fewer steps than it costs
BACKTRACKS = 6
OVERSHOOT = 0.8  # a step is kept unless it ends climbing at this share of its first slope
ROW_CURVATURE = 3.0  # the weight of S's diagonal in the preconditioner
ROW_FLOOR = 0.3  # of the diagonal's mean, added so that no row is taken for flat
FIRST_STEPS = 20  # early rounds have a poor dual point, and are not worth solving well
MORE_STEPS = 2
MOST_STEPS = 60
EARLY = 0.03  # a round ends once its gradient is this share of its residual
EARLY_FROM = 10

# The factored method: ranks
FIRST_RANK = 8
DIRECTIONS = 24  # the most columns that a round can add
DIRECTION_NOISE = 0.1  # lets in eigenvectors that last round's vectors miss altogether
KRYLOV_STEPS = 2
FIRST_SHIFT = 1e-2
SHIFT_MARGIN = 1.5  # over the last least eigenvalue, so that most factorisations succeed at once
WARM_CUTOFF = 1e-4  # of a start's largest eigenvalue: the rest is the last solve's error

# The factored method: penalty
LEAST_PENALTY = 3.0
MOST_PENALTY = 100.0  # beyond this, rounds are solved too poorly for the dual step
TIED_POWER = 0.5
PULL = 0.1  # the least weight of the condition y₀ = 1
WELL_SOLVED = 0.05  # a gradient below this share of the residual earns a larger penalty
EXTRAPOLATION = 0.5  # and a dual step longer by this share
PENALTY_GROWTH = 1.25
SINGLE_LIMIT = 1e-6  # single precision serves until the gap is this share of the penalty

# The splitting method
FIRST_BALANCE = 3.0
STEPS_PER_ROUND = 25  # an estimate costs about two steps
RELAXATION = 1.5
HISTORY = 10  # of Anderson acceleration
DAMPING = 1e-6  # keeps its least-squares problem well posed
SAFEGUARD = 1.5  # an accelerated step that lengthens the residual this much is taken back
BALANCE_SPACING = 0.2  # the share of all steps so far between two changes of the penalty
BALANCE_CHANGE = 1.35  # a smaller change is not worth the loss of the history

# Reporting and giving up
QUIET_SECONDS = 0.5  # before the first bound is proved for the sake of progress alone
CHECK_SHARE = 0.05  # of the time, for such bounds
STEADY = 1e-2  # a residual that changes by less than this share may be a ray
RAY = 0.5  # a refutation R has the value ‖R‖²; one with less than this share of it is not tried
FACTORED_PATIENCE = 30  # rounds in which the error must halve
SPLITTING_PATIENCE = 200
