description: One chat model for all tasks, fine-tuned with LoRA as in the report paper.
architecture: report-llm
network: {base: meta-llama/Meta-Llama-3-8B-Instruct, max_tokens: 256, rank: 16, alpha: 32, qlora: false}
training: {epochs: 3, batch_size: 4, accumulation: 4, optimiser: adamw, learning_rate: 5.0e-5, schedule: cosine, clip_norm: 1}
