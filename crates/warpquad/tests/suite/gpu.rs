//! What only a GPU has: arrays that stay on it, and limited memory.

use cudarc::driver::{result, sys};
use warpquad::{
    Array, Device, DeviceArray, Error, Expression, FixedQuad, Gpu, Linspace, Moments, PIECE, Prefix, Rows, Running,
    Selection, Terms, legendre, legendre_into, scan, scan_into, sum, sum_into,
};

use crate::{
    scan::{Float, erratic},
    support::{assert_same_bits, uniform},
};

crate::tests!(fn(Gpu);
    arrays_may_be_on_either_side,
    the_cpu_refuses_arrays_on_the_card,
    running_out_of_memory_is_an_error_and_no_more,
    threads_may_share_the_card,
    sums_of_slices_on_the_card_match_the_cpu,
    long_sums_on_the_card_match_the_cpu,
    a_selection_may_stay_on_the_card,
    a_vast_grid_of_host_columns_is_not_stored,
    images_and_tables_may_stay_on_the_card,
    a_scan_ends_while_other_work_fills_the_card,
);

fn quad() -> FixedQuad {
    FixedQuad::new("exp(a*x)", "0", "b", 7).unwrap()
}

fn arrays_may_be_on_either_side(gpu: Gpu) {
    for len in [0, 1, 1023, 10_001, 3_000_001] {
        let (a, b) = (uniform(1, len, -1.0, 1.0), uniform(2, len, 0.0, 1.0));
        let on_host = Rows::new().with("a", &a).unwrap().with("b", &b).unwrap();
        let expected = quad().run(&Device::Gpu(gpu), &on_host).unwrap();

        let (card_a, card_b) = (DeviceArray::from_slice(&gpu, &a).unwrap(), DeviceArray::from_slice(&gpu, &b).unwrap());
        let mixed = Rows::new().with("a", &card_a).unwrap().with("b", &b).unwrap();
        let on_card = Rows::new().with("a", &card_a).unwrap().with("b", &card_b).unwrap();
        for device in [Device::auto(), Device::Gpu(gpu.with_chunk_bytes(1 << 16))] {
            assert_same_bits(&quad().run(&device, &mixed).unwrap(), &expected, "into the host");
            for rows in [&on_host, &mixed, &on_card] {
                let mut out = DeviceArray::zeros(&gpu, len).unwrap();
                quad().run_into(&device, rows, &mut out).unwrap();
                assert_same_bits(&out.to_vec().unwrap(), &expected, "into the card");
            }
        }
    }
}

fn the_cpu_refuses_arrays_on_the_card(gpu: Gpu) {
    let a = DeviceArray::from_slice(&gpu, &[1.0]).unwrap();
    let rows = Rows::new().with("a", &a).unwrap().with("b", 1.0).unwrap();
    assert!(quad().run(&Device::cpu(), &rows).unwrap_err().to_string().contains("is on cuda:0"));
}

fn running_out_of_memory_is_an_error_and_no_more(gpu: Gpu) {
    assert!(matches!(DeviceArray::<f64>::zeros(&gpu, gpu.info().memory), Err(Error::OutOfMemory(_))));
    assert_eq!(DeviceArray::<f64>::zeros(&gpu, 2).unwrap().to_vec().unwrap(), [0.0; 2]);
}

fn threads_may_share_the_card(gpu: Gpu) {
    let (quad, device) = (FixedQuad::new("a*x", "0", "1", 3000).unwrap(), Device::Gpu(gpu.with_chunk_bytes(1 << 10)));
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (quad, device) = (&quad, &device);
            scope.spawn(move || {
                let a = uniform(seed, 500, 0.0, 1.0);
                let rows = Rows::new().with("a", &a).unwrap();
                assert_same_bits(
                    &quad.run(device, &rows).unwrap(),
                    &quad.run(&Device::cpu(), &rows).unwrap(),
                    "shared",
                );
            });
        }
    });
}

fn sums_of_slices_on_the_card_match_the_cpu(gpu: Gpu) {
    let (values, auto, cpu) = (erratic::<f32>(1, 5 * PIECE), Device::auto(), Device::cpu());
    let on_card = DeviceArray::from_slice(&gpu, &values).unwrap();
    for part in [0..values.len(), 1..4 * PIECE + 1, 2..PIECE, 4..104, 7..7] {
        let terms = || Terms::<f32>::stored(Array::from(&on_card).slice(part.clone())).unwrap();
        let (mut prefixes, mut total) =
            (DeviceArray::zeros(&gpu, part.len()).unwrap(), DeviceArray::from_slice(&gpu, &[9.0]).unwrap());
        scan_into(&auto, terms(), Prefix::Inclusive, &mut prefixes).unwrap();
        sum_into(&auto, terms(), &mut total).unwrap();
        assert_same_bits(
            &prefixes.to_vec().unwrap(),
            &scan(&cpu, &values[part.clone()], Prefix::Inclusive).unwrap(),
            "scan",
        );
        let totals = [total.to_vec().unwrap()[0], sum(&auto, terms()).unwrap()];
        assert_same_bits(&totals, &[sum(&cpu, &values[part]).unwrap(); 2], "sum");
    }
}

/// Host arrays pass in chunks, so only arrays on the card reach the kernels for long jobs.
fn long_sums_on_the_card_match_the_cpu(gpu: Gpu) {
    fn check<T: Float>(gpu: Gpu, len: usize) {
        let (values, device) = (erratic::<T>(2, len), Device::Gpu(gpu));
        let (on_card, mut out) =
            (DeviceArray::from_slice(&gpu, &values).unwrap(), DeviceArray::zeros(&gpu, len).unwrap());
        let expected = scan(&Device::cpu(), &values, Prefix::Inclusive).unwrap();
        scan_into(&device, &on_card, Prefix::Inclusive, &mut out).unwrap();
        assert_same_bits(&out.to_vec().unwrap(), &expected, "scan");
        assert_same_bits(&[sum(&device, &on_card).unwrap()], &expected[len - 1..], "sum");
    }
    for pieces in [300, 1100] {
        check::<f32>(gpu, pieces * PIECE + 3);
        check::<f64>(gpu, pieces * PIECE + 3);
    }
}

fn a_selection_may_stay_on_the_card(gpu: Gpu) {
    let (values, selection) = (uniform(1, 100_001, -1.0, 1.0), Selection::<f64>::column("x > 0", "x").unwrap());
    let expected: Vec<_> = values.iter().copied().filter(|&value| value > 0.0).collect();
    let (on_card, device) =
        (DeviceArray::from_slice(&gpu, &values).unwrap(), Device::Gpu(gpu.with_chunk_bytes(1 << 16)));
    for rows in [Rows::new().with("x", &on_card).unwrap(), Rows::new().with("x", &values).unwrap()] {
        let mut exact = DeviceArray::zeros(&gpu, expected.len()).unwrap();
        assert_eq!(selection.run_into(&device, &rows, &mut exact).unwrap(), expected.len());
        assert_eq!(exact.to_vec().unwrap(), expected);
        let mut small = DeviceArray::zeros(&gpu, 1000).unwrap();
        assert!(selection.run_into(&device, &rows, &mut small).unwrap_err().to_string().contains("room for 1000"));

        let (mut out, mut count) =
            (DeviceArray::zeros(&gpu, values.len()).unwrap(), DeviceArray::zeros(&gpu, 1).unwrap());
        selection.launch(&device, &rows, &mut out, &mut count).unwrap();
        assert_eq!(out.to_vec().unwrap()[..count.to_vec().unwrap()[0] as usize], expected);
        selection.launch(&device, &rows.slice(0..0), &mut out, &mut count).unwrap();
        assert_eq!(count.to_vec().unwrap(), [0]);
    }
}

fn a_vast_grid_of_host_columns_is_not_stored(gpu: Gpu) {
    let axis: Vec<f64> = (0..100_000).map(f64::from).collect();
    let (grid, product) =
        (Rows::new().across("a", &axis).unwrap().across("b", &axis).unwrap(), Expression::new("a*b").unwrap());
    let mut sums = vec![0.0; axis.len()];
    sum_into(&Device::Gpu(gpu), product.over(&grid).unwrap().along(&[axis.len(); 2], 0).unwrap(), &mut sums).unwrap();
    assert!(sums.into_iter().eq(axis.iter().map(|b| b * 4_999_950_000.0)));
}

fn images_and_tables_may_stay_on_the_card(gpu: Gpu) {
    let (device, pixels) = (Device::Gpu(gpu), (0..3 * 32 * 64 + 1).map(|at| (at * at % 251) as u8).collect::<Vec<_>>());
    let (on_card, moments) = (DeviceArray::from_slice(&gpu, &pixels).unwrap(), Moments::new(&[32, 64], 9).unwrap());
    for part in [0..pixels.len() - 1, 1..pixels.len()] {
        let mut out = DeviceArray::zeros(&gpu, 300).unwrap();
        moments.run_into(&Device::auto(), Array::from(&on_card).slice(part.clone()), &mut out).unwrap();
        assert_same_bits(&out.to_vec().unwrap(), &moments.run(&device, &pixels[part]).unwrap(), "moments");
    }
    let (points, mut table) = (uniform(1, 77, -1.0, 1.0), DeviceArray::zeros(&gpu, 77 * 41).unwrap());
    legendre_into(&Device::auto(), 40, &DeviceArray::from_slice(&gpu, &points).unwrap(), &mut table).unwrap();
    assert_same_bits(&table.to_vec().unwrap(), &legendre(&Device::cpu(), 40, &points).unwrap(), "table");
}

/// A rival holds every multiprocessor but one for 0.1 s, so tiles start a few at a time and out of step.
fn a_scan_ends_while_other_work_fills_the_card(gpu: Gpu) {
    const RIVAL: &std::ffi::CStr = c".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry rival() {
        .reg .u64 now, until; .reg .pred early;
        mov.u64 until, %globaltimer; add.u64 until, until, 100000000;
        again: mov.u64 now, %globaltimer; setp.lt.u64 early, now, until; @early bra again; ret; }";
    let values = erratic::<f64>(2, 300 * PIECE);
    let expected = scan(&Device::cpu(), &values, Prefix::Inclusive).unwrap();
    let (on_card, mut out) =
        (DeviceArray::from_slice(&gpu, &values).unwrap(), DeviceArray::zeros(&gpu, values.len()).unwrap());
    // The rival needs the card's context on this thread, and warpquad leaves none there.
    let card = result::device::get(gpu.info().ordinal as i32).unwrap();
    // SAFETY: the driver named this card, and its primary context is never released.
    unsafe { result::ctx::set_current(result::primary_ctx::retain(card).unwrap()).unwrap() };
    let stream = result::stream::create(result::stream::StreamKind::NonBlocking).unwrap();
    let (blocks, shared_bytes) = (gpu.info().multiprocessors as u32 - 1, gpu.info().shared_bytes);
    for _ in 0..3 {
        // SAFETY: the kernel takes no arguments and touches no memory.
        unsafe {
            let rival = result::module::get_function(
                result::module::load_data(RIVAL.as_ptr().cast()).unwrap(),
                c"rival".into(),
            )
            .unwrap();
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(rival, limit, shared_bytes as i32).unwrap();
            result::launch_kernel(rival, (blocks, 1, 1), (32, 1, 1), shared_bytes as u32, stream, &mut []).unwrap();
        }
        scan_into(&Device::Gpu(gpu), &on_card, Prefix::Inclusive, &mut out).unwrap();
        assert_same_bits(&out.to_vec().unwrap(), &expected, "beside a rival");
    }
}

/// The memory that the next test needs.
pub const VAST_BYTES: usize = 39_000_000_000;

pub fn more_than_2_to_the_32_elements(gpu: Gpu) {
    const REPEATS: usize = 257;
    let (pattern, device) = (erratic::<f32>(3, 1025 * PIECE), Device::Gpu(gpu));
    let (pattern_on_card, len) = (DeviceArray::from_slice(&gpu, &pattern).unwrap(), REPEATS * pattern.len());
    assert!(len > 1 << 32);
    let grid = Rows::new()
        .across("turn", Linspace::new(0.0, 1.0, REPEATS).unwrap())
        .unwrap()
        .across("x", &pattern_on_card)
        .unwrap();
    let everything = Selection::<f32>::column("1", "x").unwrap();
    let (mut values, mut prefixes) = (DeviceArray::zeros(&gpu, len).unwrap(), DeviceArray::zeros(&gpu, len).unwrap());
    assert_eq!(everything.run_into(&device, &grid, &mut values).unwrap(), len);
    scan_into(&device, &values, Prefix::Inclusive, &mut prefixes).unwrap();

    let (mut running, mut expected) = (Running::default(), vec![0.0; pattern.len()]);
    for turn in 0..REPEATS {
        running.scan_into(&Device::cpu(), &pattern, Prefix::Inclusive, &mut expected).unwrap();
        if [0, 127, 255, 256].contains(&turn) {
            let part = Array::from(&prefixes).slice(turn * pattern.len()..(turn + 1) * pattern.len());
            assert_same_bits(
                &everything.run(&device, &Rows::new().with("x", part).unwrap()).unwrap(),
                &expected,
                "vast",
            );
        }
    }
    assert_same_bits(&[sum(&device, &values).unwrap()], &expected[pattern.len() - 1..], "vast sum");
    let last_rows = Selection::indices("turn == 1").unwrap().run(&device, &grid).unwrap();
    assert!(last_rows.into_iter().eq((len - pattern.len()) as i64..len as i64));
}
