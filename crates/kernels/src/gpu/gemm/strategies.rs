//! Matrix products by cubek, with named strategies and no autotuning.

use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::launch::launch_ref;
use cubek::matmul::multi_level::Strategy;
use cubek::matmul::multi_level::components::tile::TileMatmulKind;
use cubek::matmul::multi_level::routines::batch::double_buffering::DoubleBufferingArgs;
use cubek::matmul::routine::BlueprintStrategy;
use cubek::std::InputBinding;

use super::{Layout, Sizes};
use crate::gpu::matrix::Matrix;

/// Uses tensor cores if it can. Says whether any strategy took the product.
pub(super) fn try_multiply(sizes: Sizes, [left, right, output]: [&Matrix; 3]) -> bool {
    let view =
        |matrix: &Matrix| matrix.view([sizes.batch, matrix.rows() / sizes.batch, matrix.columns()]);
    let operand = |matrix: &Matrix, transposed: Layout| {
        let mut view = view(matrix);
        if sizes.layout == transposed {
            view.meta.swap(1, 2);
        }
        InputBinding::new(view.binding(), matrix.element())
    };
    let elements = MatmulGlobalElems {
        lhs: left.element(),
        rhs: right.element(),
        out: output.element(),
    };
    let strategies = [
        Strategy::DoubleCyclicMma(BlueprintStrategy::Inferred(DoubleBufferingArgs {
            specialized: false,
            tile_matmul: TileMatmulKind::Mma,
        })),
        Strategy::SimpleUnit(Default::default()),
    ];
    strategies.into_iter().any(|strategy| {
        let launched = launch_ref(
            &strategy.into(),
            output.client(),
            operand(left, Layout::LeftTransposed),
            operand(right, Layout::RightTransposed),
            view(output).binding(),
            &mut MatmulElems::from_globals(&elements),
        );
        launched.is_ok()
    })
}
