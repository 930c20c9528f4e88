//! Intel's Advanced Matrix Extensions. Stable Rust has no intrinsics for them, hence the assembly.

#![expect(
    unsafe_code,
    reason = "vector instructions that are chosen at run time"
)]

use std::arch::asm;
use std::marker::PhantomData;
use std::sync::LazyLock;

use super::{BLOCK, SIDE, Step};

/// Whether the processor has AMX, and the operating system lets this process use it.
pub(super) fn is_available() -> bool {
    static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
        // AMX-BF16, AMX-TILE and AMX-INT8
        const FEATURES: u32 = 1 << 22 | 1 << 24 | 1 << 25;
        is_x86_feature_detected!("avx512bf16")
            && std::arch::x86_64::__cpuid_count(7, 0).edx & FEATURES == FEATURES
            && is_permitted()
    });
    *AVAILABLE
}

/// Linux saves the tile registers only for a process that has asked.
#[cfg(target_os = "linux")]
fn is_permitted() -> bool {
    const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
    const XFEATURE_XTILEDATA: libc::c_long = 18;
    // SAFETY: the request takes two numbers and touches no memory.
    unsafe {
        libc::syscall(
            libc::SYS_arch_prctl,
            ARCH_REQ_XCOMP_PERM,
            XFEATURE_XTILEDATA,
        ) == 0
    }
}

#[cfg(not(target_os = "linux"))]
fn is_permitted() -> bool {
    false
}

/// This thread's tile registers, configured as eight whole tiles until it is dropped.
pub(super) struct Registers(PhantomData<*mut ()>);

/// Sums a block with `$product`. Tiles 0 to 3 hold the sums, 4 and 5 the left operand, and 6 and 7
/// the right one. Meanwhile it fetches quarter number `$turn` of the right operand's next block.
macro_rules! sum_block {
    ($product:literal, $left:expr, $right:expr, $turn:expr, $sums:expr, $stride:expr, $add:expr) => {
        asm!(
            "test {add}, {add}",
            "jz 2f",
            "tileloadd tmm0, [{upper} + {stride}]",
            "tileloadd tmm1, [{upper} + {stride} + 64]",
            "tileloadd tmm2, [{lower} + {stride}]",
            "tileloadd tmm3, [{lower} + {stride} + 64]",
            "jmp 3f",
            "2:",
            "tilezero tmm0",
            "tilezero tmm1",
            "tilezero tmm2",
            "tilezero tmm3",
            "3:",
            "tileloaddt1 tmm4, [{left} + {line}]",
            "tileloadd tmm6, [{right} + {line}]",
            concat!($product, " tmm0, tmm4, tmm6"),
            "tileloadd tmm7, [{right} + {line} + 1024]",
            concat!($product, " tmm1, tmm4, tmm7"),
            "tileloaddt1 tmm5, [{left} + {line} + 1024]",
            concat!($product, " tmm2, tmm5, tmm6"),
            concat!($product, " tmm3, tmm5, tmm7"),
            ".irp offset, 0, 64, 128, 192, 256, 320, 384, 448",
            "prefetcht1 [{ahead} + \\offset]",
            ".endr",
            "add {ahead}, 512",
            "add {left}, 2048",
            "add {right}, 2048",
            "dec {steps}",
            "jnz 3b",
            "tilestored [{upper} + {stride}], tmm0",
            "tilestored [{upper} + {stride} + 64], tmm1",
            "tilestored [{lower} + {stride}], tmm2",
            "tilestored [{lower} + {stride} + 64], tmm3",
            left = inout(reg) $left.as_ptr() => _,
            right = inout(reg) $right.as_ptr() => _,
            ahead = inout(reg) $right.as_ptr_range().end.cast::<u8>().wrapping_add(512 * $right.len() * $turn.min(3)) => _,
            steps = inout(reg) $left.len() => _,
            upper = in(reg) $sums,
            lower = in(reg) $sums.add(SIDE * $stride),
            stride = in(reg) 4 * $stride,
            line = in(reg) 64_usize,
            add = in(reg) usize::from($add),
            out("tmm0") _, out("tmm1") _, out("tmm2") _, out("tmm3") _,
            out("tmm4") _, out("tmm5") _, out("tmm6") _, out("tmm7") _,
            options(nostack),
        )
    };
}

impl Registers {
    /// `None` without AMX.
    pub(super) fn configure() -> Option<Self> {
        const CONFIGURATION: [u8; 64] = {
            let mut bytes = [0; 64];
            bytes[0] = 1; // The palette
            let mut tile = 0;
            while tile < 8 {
                bytes[16 + 2 * tile] = 4 * SIDE as u8; // The bytes of a row
                bytes[48 + tile] = SIDE as u8; // The rows
                tile += 1;
            }
            bytes
        };
        is_available().then(|| {
            // SAFETY: AMX is there, and the configuration is valid.
            unsafe { asm!("ldtilecfg [{}]", in(reg) &CONFIGURATION, options(nostack, readonly)) };
            Self(PhantomData)
        })
    }

    /// Writes or adds a block of `bf16` products to `sums`, whose rows are `stride` apart.
    /// `turn` counts the blocks that have met this right operand, and only guides the cache.
    pub(super) fn sum_bf16(
        &self,
        [left, right]: [&[Step]; 2],
        turn: usize,
        (sums, stride): (&mut [f32], usize),
        add: bool,
    ) {
        assert!(!left.is_empty() && left.len() == right.len());
        let sums = sums[..(BLOCK - 1) * stride + BLOCK].as_mut_ptr();
        // SAFETY: the registers are configured, and the sizes of all three are checked above.
        unsafe { sum_block!("tdpbf16ps", left, right, turn, sums, stride, add) }
    }

    /// Writes a block of `int8` products to `sums`.
    pub(super) fn sum_int8(
        &self,
        [left, right]: [&[Step]; 2],
        turn: usize,
        sums: &mut [[i32; BLOCK]; BLOCK],
    ) {
        assert!(!left.is_empty() && left.len() == right.len());
        let sums = sums.as_flattened_mut().as_mut_ptr();
        // SAFETY: the registers are configured, and the sizes of all three are checked above.
        unsafe { sum_block!("tdpbssd", left, right, turn, sums, BLOCK, false) }
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        // SAFETY: AMX is there.
        unsafe { asm!("tilerelease", options(nostack, nomem)) }
    }
}
