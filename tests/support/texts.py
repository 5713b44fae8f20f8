"""Texts of known difficulty, written for these tests."""

EASY = (
    "Sam has a red hen. The hen can run and hop. She sits in a box. One day Sam looks in the box. "
    "He sees an egg. It is big and brown. Sam is so glad."
)
MIDDLING = (
    "When the rain finally stopped, the children hurried down to the river to see how high the water had risen. "
    "The wooden bridge was almost covered, and branches were floating past it. Their grandfather warned them to "
    "stay away from the edge, because the bank was slippery and might give way beneath their feet."
)
HARD = (
    "The constitutionality of the statute depends upon whether its provisions impose a disproportionate burden on "
    "interstate commerce, a determination which necessitates scrutiny of both legislative intent and economic "
    "consequence. Subsequent jurisprudence has, however, considerably attenuated the significance of that distinction."
)
BETTING = (
    "Do you want to win big? Put a bet on the next game. New players get ten free spins at our casino. "
    "Pay in some cash and try your luck now."
)
