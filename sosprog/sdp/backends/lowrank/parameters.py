"""Every tuned number. The program is scaled so that they serve all problems."""

# Storage
PANELS = 8  # to a block, which then stores little beyond its triangle,
PANEL_WIDTHS = 64, 256  # but wide enough for fast products, and narrow enough for the cache
LEAST_SHARE = 150_000  # stored numbers for each thread; on fewer, waking it costs what it saves
MOST_THREADS = 8  # each has sums of its own for all the moments, and one thread adds those up
LEAST_COMPILED = 2_000_000  # stored numbers; from here on, a solve repays loading Numba
THREADED_SIDE = 2500  # from here on, BLAS's threads repay waking them for a rank step
SMALL_SIDE = 100  # up to here, a full eigendecomposition is cheaper than following a few vectors
NARROW_ENTRY = 4  # an entry with more moments borders the normal equations, so as not to fill them
FEW_TIES = 0.15  # if at most this share of entries depends on others, only those are visited
REGULARISATION = 1e-9  # equalities may depend on each other
CONTRADICTION = 1e-7  # how nearly the equalities must give y₀ = 0 to be shown as a refutation

# The factored method: descent
MEMORIES = 4, 12  # of L-BFGS; more saves fewer steps than it costs
MEMORY_SHARE = 0.8  # of the blocks' storage, the most that its steps may take
BACKTRACKS = 6
OVERSHOOT = 0.8  # a step is kept unless it ends climbing at this share of its first slope
ROW_CURVATURE = 6.0  # the weight of S's diagonal in the preconditioner
ROW_FLOOR = 0.7  # of the diagonal's mean, added so that no row is taken for flat
LEAST_STEPS = 7  # a round's other work costs about as much
FIRST_STEPS = 22  # at most; early rounds have a poor dual point, and are not worth solving well
MORE_STEPS = 1
MOST_STEPS = 90
REMAINDER = 0.08  # a round ends once X is about this share of its residual from the minimum
DIVERGED = 1e6  # a trace, where 1 is expected
PULL = 0.03  # the least weight of y₀ = 1, which one entry among millions would not enforce

# The factored method: ranks
FACTORED_SIDE = 30  # smaller blocks are decomposed faster than their factors descend
FIRST_RANK = 24
THIN = 0.6  # factors larger than this share of their blocks save nothing
DIRECTIONS = 16  # the fewest eigenvectors followed; a round can add as many columns
DEEP = 0.2  # twice as many are followed as have this share of the least eigenvalue
SLIM = 20  # but never more than the side over this, or the rank overshoots
DIRECTION_NOISE = 0.1  # lets in eigenvectors that last round's vectors miss altogether
KRYLOV_STEPS = 2  # one step misses eigenvalues
FIRST_SHIFT = 0.05
SHIFT_MARGIN = 1.5  # over the last least eigenvalue, so that most factorisations succeed at once
WARM_CUTOFF = 1e-4  # of a start's largest eigenvalue: the rest is the last solve's error

# The factored method: the penalty
USUAL_PENALTY = 4.0  # for the unit of `ScaledProgram.penalty_unit`
PENALTY_RATIOS = 0.5, 300.0  # to the usual one
WARM_PENALTY = 3.0  # times the usual one, for a start near the optimum
PENALTY_CHANGES = 0.7, 2.5  # in one round
INEXACTNESS = 0.6  # the share of its residual that a round should leave unsolved
AGREEMENT = 0.15  # the cosine of successive changes from which S is extrapolated
INEXACTNESS_GAIN = 0.35
AGREEMENT_GAIN = 0.65
RETURN_GAIN = 0.15  # without it, near ties raise the penalty until descent stalls
EXTRAPOLATION = 0.45  # S is extrapolated by this share of its step,
MOMENTUM = 0.4  # and by this share of its last extrapolation
DUAL_STEPS = 0.005, 0.3  # the largest share of σ·R that S gains after one step of descent
DUAL_REMAINDER = 0.5  # S waits while X is further than this share of R from the minimum
DUAL_STEP_CHANGES = 0.4, 2.0  # in one round
SINGLE_LIMIT = 3e-7  # single precision serves until the gap is this share of the penalty
SINGLE_RESIDUAL = 1e-4  # and the residual is this small
SINGLE_ANSWER = 5e-7  # Gram matrices with a larger error lose nothing in single precision
BIAS_SHARE = 0.4  # of ⟨S, R⟩ is counted, since it is a rough estimate
SPECTRAL_SHARE = 0.5  # the residual's largest eigenvalue is seldom more of its norm

# The splitting method
FIRST_BALANCE = 3.0
LEAST_BALANCE = 1.0  # over the norm of the least blocks, where nothing bounds their traces
USUAL_TRACE = 0.1  # the blocks' traces are then about this share of the guess, or less
PARTIAL_SIDE = 64  # from here on, it pays to compute only the eigenvalues of one sign
FEW_EIGENVALUES = 0.11  # if they are at most this share of all
THREADED_SIDE = 400  # smaller blocks are decomposed faster by one thread
SCALAR_WEIGHT = 1.0  # of a scalar's first penalty, against an entry of a large block
LIGHT_SCALAR = 30.0  # a scalar that weighs this much less than such an entry takes no residual
STEPS_PER_ROUND = 25  # an estimate costs about two steps
RELAXATION = 1.5
BALANCE_SPACING = 0.2  # the share of all steps so far between two changes of the penalty
BALANCE_BIAS = 1.4  # a penalty somewhat above the balance does better than one below
BALANCE_LIMIT = 100.0  # of either ratio, whose fourth root moves the penalty
BALANCE_FLOOR = 0.03  # a stack with less than this share of the change follows the common penalty
PENALTY_RANGE = 1e-6, 1e9  # an infeasible program would drive the penalty to overflow
BALANCE_SPREAD = 1.2  # changes that differ by less are made equal, which spares a factorisation
BALANCE_CHANGE = 1.35  # a smaller change is not worth the loss of the history

# Reporting and giving up
QUIET_WORK = 1e11  # at least, between bounds that are proved for the sake of progress alone
CHECK_SHARE = 0.08  # of the work, for such bounds
CHECK_STEPS = 2.0  # of the splitting method cost as much as a check
WARM_UP = 10  # rounds whose rate of convergence says nothing
RESTART_ROUNDS = 3  # the same for splitting, where it starts afresh after the factors
USUAL_GRADIENTS = 200  # in a quick solve, at the rank below
USUAL_RANK = 16
USUAL_SPLITTING_STEPS = 1000
FIRST_MILESTONE = 1e-5  # a caller that asks for more digits may be content from here on
MILESTONE_STEP = 0.7  # and is asked again when the error has fallen to this share
RETRY = 0.7  # after a failed check, the error must fall to this share before the next
RAY_SPACING = 1.25  # the rounds grow by this factor between attempts at a refutation
STEADY = 1e-2  # a residual that changes by less than this share may be a ray
RAY = 0.5  # a refutation R has the value ‖R‖²; one with less than this share of it is not tried
WORTH_KEEPING = 1e-2  # a point with a larger error is a worse start for splitting than 0 is
SPLITTING_PATIENCE = 200  # rounds in which the error must halve
FACTORED_PATIENCE = 150
FREE_PATIENCE = 6  # the same for a program whose solutions have high rank, once it has a start
ROWS_PER_ROUND = 4  # the factors get the side over this in rounds: about what splitting would cost
LEAST_ROUNDS = 24
