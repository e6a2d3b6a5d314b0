description: The default for reports. Words, concepts, measurements and frozen sentence embeddings of the whole findings.
architecture: report-linear
network: {views: [ngrams, concepts, quantities, embeddings]}
