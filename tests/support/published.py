"""Published values that tests in several files check."""

CORONARY = (
    "[Family][Smoking][M. Work|Smoking][P. Work|M. Work][Pressure|Smoking:Family]"
    "[Proteins|Smoking:M. Work]"
)
# On coronary, ALARM, the tiny table, and that with a state to spare. The first four scores and
# BDs agree with R bnlearn 5.1; the rest come from a separate, slow implementation.
PUBLISHED_SCORES = {
    "bic": (-6749.044187, -220761.687713, -13.523146, -17.682029),
    "aic": (-6710.417737, -218149.585077, -13.205379, -17.205379),
    "bdeu": (-6754.786226, -219652.102658, -12.881762, -14.646691),
    "k2": (-6739.171804, -219549.672753, -9.287301, -11.184421),
    "jeffreys": (-6744.445638, -219177.538385, -9.818746, -11.495820),
    "laplace": (-6754.789345, -219660.105264, -13.093310, -14.906197),
    "laplace-map": (-6754.795524, -219661.050138, -13.173629, -14.944985),
    "bds": (-6754.786226, -219639.364649, -12.234432, -14.011160),
    "qnml": (-6742.070237, -219617.780348, -9.604692, -11.059699),
}
