description: TF-IDF of words and word pairs with logistic regression, the floor that other models are compared with.
architecture: report-linear
network: {views: [ngrams]}
