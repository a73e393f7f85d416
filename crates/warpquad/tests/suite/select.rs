use warpquad::{Device, Linspace, Rows, Selection};

use crate::support::{assert_same_bits, rearranged, uniform};

crate::tests!(fn(&Device);
    an_outer_product_is_filtered_in_order,
    every_kind_of_result_matches_a_plain_filter,
    a_column_keeps_its_type_and_its_bits,
    few_are_kept_of_a_grid_too_large_to_store,
);

fn an_outer_product_is_filtered_in_order(device: &Device) {
    let a: Vec<i32> = (0..32).map(|j| if j == 1 { 1 } else { -j }).collect();
    let grid = Rows::new().across("x", Linspace::new(0.0, 127.0, 128).unwrap()).unwrap().across("a", &a).unwrap();
    let squares: Vec<_> = (1..128).map(|x| f64::from(x * x)).collect();
    assert_eq!(Selection::values("x*a > 0", "x*a*x").unwrap().run(device, &grid).unwrap(), squares);
    assert_eq!(Selection::<i32>::column("x*a > 0", "a").unwrap().run(device, &grid).unwrap(), [1; 127]);
    assert_eq!(Selection::<f64>::column("x*a > 125", "x").unwrap().run(device, &grid).unwrap(), [126.0, 127.0]);
}

fn every_kind_of_result_matches_a_plain_filter(device: &Device) {
    let values: Vec<f32> = uniform(1, 2_200_000, 0.0, 1.0).into_iter().map(|value| value as f32).collect();
    let (indices, column) =
        (Selection::indices("x < share").unwrap(), Selection::<f32>::column("x < share", "x").unwrap());
    let doubled = Selection::values("x < share", "2*x").unwrap();
    let check = |device: &Device, len: usize, share: f64| {
        let part = &values[len % 3..][..len];
        let rows = Rows::new().with("x", part).unwrap().with("share", share).unwrap();
        let (places, kept): (Vec<i64>, Vec<f32>) =
            (0..).zip(part).filter(|(_, x)| f64::from(**x) < share).map(|(at, x)| (at, *x)).unzip();
        let context = format!("{share} of {len}");
        assert_eq!(indices.count(device, &rows).unwrap(), kept.len(), "{context}");
        assert_same_bits(&indices.run(device, &rows).unwrap(), &places, &context);
        assert_same_bits(&column.run(device, &rows).unwrap(), &kept, &context);
        assert_same_bits(
            &doubled.run(device, &rows).unwrap(),
            &kept.iter().map(|&x| 2.0 * f64::from(x)).collect::<Vec<_>>(),
            &context,
        );
    };
    for len in [1, 32, 256, 512, 2048, 4096, 32_768, 1 << 19, 1 << 21].into_iter().flat_map(|edge| edge - 1..=edge + 1)
    {
        check(device, len, 0.5);
    }
    for device in rearranged(device) {
        [0.0, 0.01, 1.0].into_iter().for_each(|share| check(&device, 100_003, share));
    }
    check(device, values.len() - 2, 1.0);
}

fn a_column_keeps_its_type_and_its_bits(device: &Device) {
    let rows = Rows::new().with("id", &[u64::MAX, 5, u64::MAX - 1]).unwrap().with("x", &[f64::NAN, -0.0, 1.0]).unwrap();
    let selection = Selection::<u64>::column("x", "id").unwrap();
    let mut out = vec![0; 3];
    assert_eq!((selection.run_into(device, &rows, &mut out).unwrap(), &out[..]), (2, &[u64::MAX, u64::MAX - 1, 0][..]));
    assert!(selection.run_into(device, &rows, &mut out[..1]).unwrap_err().to_string().contains("2 rows are kept"));
    assert!(
        Selection::<f32>::column("x", "id").unwrap().run(device, &rows).unwrap_err().to_string().contains("holds U64")
    );
    assert!(Selection::<f64>::column("x", "2*id").is_err());

    let bytes: Vec<u8> = (0..70_001).map(|at| (at % 251) as u8).collect();
    let kept =
        Selection::<u8>::column("x > 99", "x").unwrap().run(device, &Rows::new().with("x", &bytes).unwrap()).unwrap();
    assert!(kept.into_iter().eq(bytes.iter().copied().filter(|&byte| byte > 99)));
}

fn few_are_kept_of_a_grid_too_large_to_store(device: &Device) {
    let side = if matches!(device, Device::Gpu(_)) { 200_000 } else { 3000 };
    let axis = Linspace::new(1.0, side as f64, side).unwrap();
    let grid = Rows::new().across("a", axis).unwrap().across("b", axis).unwrap();
    let diagonal: Vec<_> = (0..side).map(|k| (k * (side + 1)) as i64).collect();
    assert_same_bits(&Selection::indices("a == b").unwrap().run(device, &grid).unwrap(), &diagonal, "diagonal");
}
