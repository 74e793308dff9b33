"""Every tuned number."""

# Steps
STEPS_PER_ROUND = 25  # an estimate of the error costs about two steps
RELAXATION = 1.5
REGULARISATION = 1e-11  # equalities may depend on each other

# The penalty
FIRST_PENALTY = 0.2  # times the cost's norm over that of the least consistent blocks
PENALTY_BIAS = 1.4  # a penalty somewhat above the balance does better than one below
PENALTY_LIMIT = 10.0  # of the ratio whose root moves the penalty
PENALTY_RISE = 2.0  # at least, once only the moments are inaccurate

# Frames
LEAST_ROUNDS = 2  # in one frame
SPACING = 0.2  # and at least this share of all rounds so far, so that the iteration settles
FAST = 0.1  # a frame is kept while the residual falls to this share in as many rounds
GAIN = 0.35  # over half the degree; at 0.5, one change would balance blocks of rank one
FLOOR = 0.05  # of the mean share, added to each direction's so that none is stretched for ever
WEIGHT_GAIN = 0.25
WEIGHT_FLOOR = 0.2  # the same for a localizing matrix, which vanishes if its constraint is active

# Definite Gram matrices
MARGIN = 0.5  # the share of the allowed gap that is spent on keeping them definite
INTERIOR_ROUNDS = 3  # to find those of a constant; where they exist, one round mostly suffices
DEFINITE = 0.5  # the least eigenvalue that those must reach, where 1 is asked of them
SAFETY = 1.1  # on the multiple of them that is added

# Choosing the method, reporting and giving up
THIN = 10.0  # the condition number from which an ellipsoid calls for this method at once
FEW_STEPS = 300  # in a usual solve of that kind, or of one without a cost
USUAL_STEPS = 800  # in one that the other methods have found hard
FRAME_STEPS = 60  # that a frame lasts, on average
RETRY = 0.5  # after a failed check, the error must fall to this share before the next
PATIENCE = 40  # rounds in which the error must halve
FINEST = 1e-11  # an error below this is rounding
STEADY = 0.05  # a residual that changes by less than this share in a round may be a refutation
NEAR = 10.0  # times the tolerance; this close, it does not hand over to another back end
