//! BERT's encoder, which nearly all small sentence models are.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::matrix::Matrix;
use crate::weights::{Reader, Weights};

const WORDS: &str = "embeddings.word_embeddings.weight";
const POSITIONS: &str = "embeddings.position_embeddings.weight";
const TYPES: &str = "embeddings.token_type_embeddings.weight";
/// About this many rows of the table of words go into a digest, which is enough to tell it from another table.
const SAMPLED_WORDS: usize = 64;

/// `config.json`. Its enums refuse the kinds of model that this encoder would get wrong.
#[derive(Deserialize)]
pub(crate) struct Config {
    #[serde(rename = "model_type")]
    _architecture: Architecture,
    #[serde(rename = "hidden_act")]
    _activation: Activation,
    #[serde(rename = "position_embedding_type")]
    _positions: Option<Positions>,
    vocab_size: usize,
    type_vocab_size: usize,
    pub max_position_embeddings: usize,
    hidden_size: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_hidden_layers: u8,
    num_attention_heads: NonZeroUsize,
    layer_norm_eps: f32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Architecture {
    Bert,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Positions {
    Absolute,
}

pub(crate) struct Bert {
    config: Config,
    /// The table of words is most of the file, and a text needs a few of its rows. So it stays there.
    weights: Weights,
    /// The embedding of the first token type, which all tokens of a single text have.
    only_type: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    digest: u64,
}

struct Layer {
    query: Dense,
    key: Dense,
    value: Dense,
    attention_output: Dense,
    attention_norm: Norm,
    intermediate: Dense,
    output: Dense,
    output_norm: Norm,
    digest: u64,
}

struct Dense {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Config {
    /// The width of an attention head, if they divide the model's evenly.
    pub(crate) fn head_size(&self) -> Option<usize> {
        let (width, heads) = (self.hidden_size.get(), self.num_attention_heads.get());
        width.is_multiple_of(heads).then_some(width / heads)
    }
}

impl Bert {
    pub(crate) fn load(config: Config, weights: Weights) -> Result<Self> {
        let layers =
            (0..config.num_hidden_layers).into_par_iter().map(|it| Layer::load(&config, &weights, it));
        let (layers, mut reader) = (layers.collect::<Result<_>>()?, weights.reader()?);
        let only_type = reader.row(TYPES, [config.type_vocab_size, config.hidden_size.get()], 0)?;
        let norm = Norm::load(&config, &mut reader, "embeddings")?;
        for row in (0..config.vocab_size).step_by(config.vocab_size / SAMPLED_WORDS + 1) {
            reader.row(WORDS, [config.vocab_size, config.hidden_size.get()], row)?;
        }
        Ok(Self { digest: reader.digest(), config, weights, only_type, norm, layers })
    }

    /// Of each layer's weights, and of a sample of the tables.
    pub(crate) fn digests(&self) -> impl Iterator<Item = u64> {
        self.layers.iter().map(|layer| layer.digest).chain([self.digest])
    }

    /// The last layer's states, in a column for each token.
    pub(crate) fn encode(&self, tokens: &[u32]) -> Result<Matrix> {
        let (config, width, mut reader) = (&self.config, self.only_type.len(), self.weights.reader()?);
        let mut states = Matrix::zeros(width, tokens.len());
        for (at, &token) in tokens.iter().enumerate() {
            let word = reader.row(WORDS, [config.vocab_size, width], token as usize)?;
            let position = reader.row(POSITIONS, [config.max_position_embeddings, width], at)?;
            for (feature, row) in states.rows_mut().enumerate() {
                row[at] = word[feature] + position[feature] + self.only_type[feature];
            }
        }
        let head_size = width / config.num_attention_heads;
        Ok(self.layers.iter().fold(self.norm.apply(states), |states, layer| layer.apply(&states, head_size)))
    }
}

impl Layer {
    fn load(config: &Config, weights: &Weights, number: u8) -> Result<Self> {
        let (width, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let (reader, name) = (&mut weights.reader()?, |part| format!("encoder.layer.{number}.{part}"));
        Ok(Self {
            query: Dense::load(reader, &name("attention.self.query"), [width, width])?,
            key: Dense::load(reader, &name("attention.self.key"), [width, width])?,
            value: Dense::load(reader, &name("attention.self.value"), [width, width])?,
            attention_output: Dense::load(reader, &name("attention.output.dense"), [width, width])?,
            attention_norm: Norm::load(config, reader, &name("attention.output"))?,
            intermediate: Dense::load(reader, &name("intermediate.dense"), [inner, width])?,
            output: Dense::load(reader, &name("output.dense"), [width, inner])?,
            output_norm: Norm::load(config, reader, &name("output"))?,
            digest: reader.digest(),
        })
    }

    fn apply(&self, states: &Matrix, head_size: usize) -> Matrix {
        let mut attended = self.attention_output.apply(&self.attend(states, head_size));
        attended.add(states);
        let attended = self.attention_norm.apply(attended);
        let mut inner = self.intermediate.apply(&attended);
        inner.gelu();
        let mut output = self.output.apply(&inner);
        output.add(&attended);
        self.output_norm.apply(output)
    }

    fn attend(&self, states: &Matrix, head_size: usize) -> Matrix {
        let [queries, keys, values] = [&self.query, &self.key, &self.value].map(|it| it.apply(states));
        let [keys, values] = [&keys, &values].map(|it| Vec::from_iter(it.rows()));
        let tokens = keys[0].len();
        let mut context = Matrix::zeros(0, tokens);
        for head in (0..keys.len()).step_by(head_size).map(|start| start..start + head_size) {
            let mut key_of_each = Vec::with_capacity(tokens * head_size);
            (0..tokens).for_each(|at| key_of_each.extend(keys[head.clone()].iter().map(|row| row[at])));
            let mut attention = queries.multiplied(&key_of_each, head.clone());
            attention.softmax((head_size as f32).sqrt().recip());
            context.append(&attention.multiplied(&values[head].concat(), 0..tokens));
        }
        context
    }
}

impl Dense {
    fn load(reader: &mut Reader<'_>, name: &str, shape: [usize; 2]) -> Result<Self> {
        let weight = reader.tensor(&format!("{name}.weight"), &shape)?;
        Ok(Self { weight, bias: reader.tensor(&format!("{name}.bias"), &shape[..1])? })
    }

    fn apply(&self, input: &Matrix) -> Matrix {
        let mut output = input.multiplied(&self.weight, 0..self.weight.len() / self.bias.len());
        for (row, bias) in output.rows_mut().zip(&self.bias) {
            row.iter_mut().for_each(|value| *value += bias);
        }
        output
    }
}

impl Norm {
    fn load(config: &Config, reader: &mut Reader<'_>, owner: &str) -> Result<Self> {
        let mut part =
            |part| reader.tensor(&format!("{owner}.LayerNorm.{part}"), &[config.hidden_size.get()]);
        Ok(Self { weight: part("weight")?, bias: part("bias")?, epsilon: config.layer_norm_eps })
    }

    fn apply(&self, mut states: Matrix) -> Matrix {
        states.standardize(self.epsilon);
        for (row, (weight, bias)) in states.rows_mut().zip(self.weight.iter().zip(&self.bias)) {
            row.iter_mut().for_each(|value| *value = *value * weight + bias);
        }
        states
    }
}
