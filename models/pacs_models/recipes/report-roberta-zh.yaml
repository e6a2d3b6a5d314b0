description: The report paper's Chinese encoder, RoBERTa with whole-word masking.
extends: report-roberta
network: {base: hfl/chinese-roberta-wwm-ext}
