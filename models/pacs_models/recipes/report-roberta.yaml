description: The report paper's English encoder, fine-tuned on the first 256 tokens of the findings.
architecture: report-transformer
network: {base: FacebookAI/roberta-base, max_tokens: 256}
# The paper gives no learning rate for its encoders.
training: {epochs: 20, batch_size: 8, optimiser: adam, learning_rate: 1.0e-5}
